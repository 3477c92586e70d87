// How calls fail. Bad arguments throw std::invalid_argument, and integer overflow std::overflow_error.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

#include "gridfold/core/config.hpp"

namespace gridfold {

/// CUDA refused a call, or there is no GPU to take it.
class GRIDFOLD_API gpu_error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

enum class fault : uint8_t {
  none,
  overflow,
  bad_offsets,
  bad_bounds,
  bad_keys,
  unsorted_keys,
  too_many_runs,
  too_many_values,
  bad_correction,
  bad_values,
  no_values,
  not_own_block,
  too_many_blocks,
  workspace_in_use,
  too_many_launches,
  launch_failed,
  accumulators_differ,
  accumulator_full,
};

namespace detail {

[[noreturn]] inline void refuse(const std::string& cause) { throw std::invalid_argument("gridfold: " + cause); }

}  // namespace detail

/// Where an asynchronous call records a fault that only the device can see. The caller owns it, in memory that the
/// executor can write, and starts it as zero. Calls set it and never clear it, so one status can serve many.
struct status {
  fault seen = fault::none;

  /// Throws what a blocking call would have thrown. Call it once the work has completed.
  void check() const {
    using detail::refuse;
    switch (seen) {
      case fault::none: return;
      case fault::overflow: throw std::overflow_error("gridfold: an integer result does not fit its type");
      case fault::bad_offsets: refuse("offsets must not fall, and must lie from 0 to the number of rows");
      case fault::bad_bounds: refuse("a segment must not end before it begins, and must lie within the rows");
      case fault::bad_keys: refuse("a key is negative, or not below the number of keys");
      case fault::unsorted_keys: refuse("keys that were said to be sorted fall somewhere");
      case fault::too_many_runs: refuse("there are more runs than run_keys has room for");
      case fault::too_many_values: refuse("the segments overlap so much that they hold too many values for one call");
      case fault::bad_correction: refuse("correction must be a multiple of 1/1024 within 2^50 of zero");
      case fault::bad_values: refuse("a nested reduction takes 0 to 2^43 values, aligned and in global memory");
      case fault::no_values: refuse("min, max, argmin and argmax of an empty array have no answer");
      case fault::not_own_block: refuse("a block's continuation can call tail_reduce only for its block");
      case fault::too_many_blocks: refuse("the grid has more blocks than its gf::nested_workspace was made for");
      case fault::workspace_in_use: refuse("the blocks of a kernel can share a gf::nested_workspace for only one call");
      case fault::too_many_launches: throw gpu_error("gridfold: a kernel passed CUDA's limit on pending launches");
      case fault::launch_failed: throw gpu_error("gridfold: a kernel could not launch another");
      case fault::accumulators_differ: refuse("the ranks' accumulators differ in operation, type, options or shape");
      case fault::accumulator_full:
        refuse("an accumulator takes at most 2^50 values in a group, at indices below 2^61");
    }
  }
};

}  // namespace gridfold
