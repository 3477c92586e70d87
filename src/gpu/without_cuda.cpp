// The GPU entry points of a build without CUDA.
#include "gridfold/dynamic.hpp"
#include "gridfold/system.hpp"

namespace gridfold {

gpu_survey find_gpus() { return {{}, "this build has no CUDA support"}; }

void dynamic::reduce(const gpu& /*executor*/, const array& /*values*/, std::span<const request> /*requests*/) {
  throw gpu_error("gridfold: " + find_gpus().why_none);
}

void dynamic::reduce_into(const gpu& executor, const array& values, std::span<const request> requests,
                          status* /*faults*/) {
  reduce(executor, values, requests);
}

}  // namespace gridfold
