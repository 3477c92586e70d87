// NumPy's .npy format, versions 1 to 3: https://numpy.org/doc/stable/reference/generated/numpy.lib.format.html
//
// These are pure functions of a file's first bytes and its size. They throw std::runtime_error with the cause.
#pragma once

#include "stored_array.hpp"

namespace gridfold::cli {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

/// Where the header ends. `start` has the file's first 12 bytes, if there are so many.
uint64_t npy_header_end(std::string_view start, uint64_t file_size);

/// The array, which has no name and may end before the file does. `head` is the file up to the header's end.
stored_array parse_npy(std::string_view head, uint64_t file_size);

}  // namespace gridfold::cli
