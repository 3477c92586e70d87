// The GPU entry points of a build without CUDA.
#include "gridfold/dynamic.hpp"
#include "gridfold/system.hpp"

namespace gridfold {
namespace {

using request_list = std::span<const dynamic::request>;

[[noreturn]] void fail() { throw gpu_error("gridfold: " + find_gpus().why_none); }

}  // namespace

gpu_survey find_gpus() { return {{}, "this build has no CUDA support"}; }

void dynamic::reduce(const gpu& /*executor*/, const array& /*values*/, request_list /*requests*/) { fail(); }

void dynamic::reduce_into(const gpu& /*executor*/, const array& /*values*/, request_list /*requests*/,
                          status* /*faults*/) {
  fail();
}

void dynamic::reduce(const gpu& /*executor*/, const groups& /*values*/, request_list /*requests*/) { fail(); }

void dynamic::reduce_into(const gpu& /*executor*/, const groups& /*values*/, request_list /*requests*/,
                          status* /*faults*/) {
  fail();
}

void dynamic::reduce(const gpu& /*executor*/, const list_of_arrays& /*values*/, request_list /*requests*/) { fail(); }

void dynamic::reduce_into(const gpu& /*executor*/, const list_of_arrays& /*values*/, request_list /*requests*/,
                          status* /*faults*/) {
  fail();
}

}  // namespace gridfold
