// The compiled library's entry points, for programs that learn types and operations at run time.
#pragma once

#include <span>

#include "gridfold/core/executor.hpp"
#include "gridfold/core/list.hpp"
#include "gridfold/ops/operation.hpp"

namespace gridfold::dynamic {

/// Contiguous values.
struct array {
  dtype type;
  const void* data;
  int64_t size;
  const void* second = nullptr;  ///< For dot, and only for dot: the other factors.
  selection select = {};
};

/// Values with any strides, and their groups. `values.size` is the product of the extents.
struct groups {
  array values;
  layout shape;
  grouping by;
};

struct request {
  operation op;
  output to;
  double correction = 0;  ///< For var and stddev.
};

/// Blocks until the outputs, which are host memory, are written. Requests share passes over the values where they can.
/// On the CPU a fault goes to `faults` if that is given, and is thrown otherwise.
GRIDFOLD_API void reduce(const cpu& executor, const array& values, std::span<const request> requests,
                         status* faults = nullptr);
GRIDFOLD_API void reduce(const gpu& executor, const array& values, std::span<const request> requests);

/// The same, with a result for each group or array in every output.
GRIDFOLD_API void reduce(const cpu& executor, const groups& all, std::span<const request> requests,
                         status* faults = nullptr);
GRIDFOLD_API void reduce(const gpu& executor, const groups& values, std::span<const request> requests);
GRIDFOLD_API void reduce(const cpu& executor, const list_of_arrays& all, std::span<const request> requests,
                         status* faults = nullptr);
GRIDFOLD_API void reduce(const gpu& executor, const list_of_arrays& values, std::span<const request> requests);

/// Asynchronous. The outputs, and `faults`, are memory that the GPU can write.
GRIDFOLD_API void reduce_into(const gpu& executor, const array& values, std::span<const request> requests,
                              status* faults = nullptr);
GRIDFOLD_API void reduce_into(const gpu& executor, const groups& values, std::span<const request> requests,
                              status* faults = nullptr);
GRIDFOLD_API void reduce_into(const gpu& executor, const list_of_arrays& values, std::span<const request> requests,
                              status* faults = nullptr);

}  // namespace gridfold::dynamic
