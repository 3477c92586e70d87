// A stored array's values, read as they are needed.
#pragma once

#include "gridfold/dynamic.hpp"
#include "input_file.hpp"
#include "stored_array.hpp"

namespace gridfold::cli {

/// In the order of storage, widened and in this machine's byte order. It refers to both arguments.
dynamic::sequence values_of(const input_file& file, const stored_array& array);

/// For column-major values: the least row-major index of one that ties with the one stored at `found`. No tie may be
/// stored before that one.
int64_t first_in_row_major(const dynamic::sequence& values, const std::vector<int64_t>& shape, int64_t found);

}  // namespace gridfold::cli
