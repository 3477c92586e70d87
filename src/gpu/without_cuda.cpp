// The GPU entry points of a build without CUDA.
#include "accumulator/accumulation.hpp"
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

namespace detail {

void add_on_gpu(accumulation& /*state*/, const gpu& /*executor*/, const dynamic::groups& /*chunk*/, int64_t /*groups*/,
                int64_t /*start*/) {
  fail();
}
void finish_on_gpu(accumulation& /*state*/, const gpu& /*executor*/, request_list /*requests*/, status* /*faults*/) {
  fail();
}
void all_reduce_on_gpu(accumulation& /*state*/, const gpu& /*executor*/, communicator& /*ranks*/) { fail(); }
void feed_to_gpu(const gpu& /*executor*/, const dynamic::array& /*on_host*/, int64_t /*row_size*/,
                 const std::function<void(const dynamic::array&, int64_t)>& /*add*/) {
  fail();
}
std::vector<int64_t> fetch_words(const gpu_totals& /*totals*/) { fail(); }
std::pair<fault, coverage> fetch_verdict(const gpu_totals& /*totals*/) { fail(); }
void forget(gpu_totals& /*totals*/) { fail(); }

}  // namespace detail
}  // namespace gridfold
