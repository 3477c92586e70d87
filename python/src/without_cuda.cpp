#include "cuda.hpp"

namespace gridfold::python::cuda {
namespace {

[[noreturn]] void fail() {
  throw gpu_error(
      "gridfold: this array is on a GPU, but the package was built without a CUDA toolkit; install one, "
      "and then gridfold again");
}

}  // namespace

device_scope::device_scope(int /*device*/) { fail(); }
device_scope::~device_scope() = default;
bool is_capturing(CUstream_st* /*stream*/) { fail(); }
void wait_for_stream(CUstream_st* /*stream*/) { fail(); }
void wait_for_device() { fail(); }
status* new_status() { fail(); }

}  // namespace gridfold::python::cuda
