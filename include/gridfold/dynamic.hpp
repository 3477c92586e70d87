// The compiled library's entry points, for programs that learn types and operations at run time.
#pragma once

#include <array>
#include <functional>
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
  storage stored = {};
};

/// Values that are fetched or made as they are needed, so that they are never all in memory.
struct sequence {
  /// The most that one `read` is asked for. It stays in a core's cache.
  static constexpr int64_t most_bytes = int64_t{256} << 10;

  dtype type;
  int64_t size;

  /// Writes `count` values, from the one at `first`. Many threads may call it at once, and ask for a value again.
  std::function<void(int64_t first, int64_t count, void* to)> read;
  bool skip_nan = false;
};

struct request {
  operation op;
  output to;
  double correction = 0;  ///< For var and stddev.
};

/// In the order of `description`.
inline constexpr std::array description_fields = {
    operation::count,  operation::nans, operation::infs, operation::sum,    operation::mean,  operation::var,
    operation::stddev, operation::min,  operation::max,  operation::argmin, operation::argmax};

inline constexpr uint32_t description_operations = [] {
  uint32_t all = 0;
  for (const operation field : description_fields) all |= bit_of(field);
  return all;
}();

/// The fields of a description that are rounded, and so are at least float32.
constexpr bool is_moment(operation field) { return field >= operation::sum && field <= operation::stddev; }

/// The type of an operation's result, unless the caller names another.
GRIDFOLD_API dtype usual_result(operation op, dtype values, bool in_description = false);

/// Whether a request's result might not fit its type, for a group of `size` values.
GRIDFOLD_API bool can_overflow(const request& wanted, dtype values, int64_t size);

/// Blocks until the outputs, which are host memory, are written. Requests share passes over the values where they can.
/// On the CPU a fault goes to `faults` if that is given, and is thrown otherwise.
GRIDFOLD_API void reduce(const cpu& executor, const array& values, std::span<const request> requests,
                         status* faults = nullptr);
GRIDFOLD_API void reduce(const cpu& executor, const sequence& values, std::span<const request> requests,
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
