// NumPy's .npy format, versions 1 to 3: https://numpy.org/doc/stable/reference/generated/numpy.lib.format.html
#pragma once

#include "stored_array.hpp"

namespace gridfold::cli {

/// The array in a file's bytes. Throws std::runtime_error with the cause if they hold anything else, less or more.
stored_array parse_npy(std::string_view file);

}  // namespace gridfold::cli
