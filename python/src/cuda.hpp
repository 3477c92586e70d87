// The little of CUDA that the extension needs beside the library. A build without CUDA throws from each.
#pragma once

#include "gridfold/core/error.hpp"
#include "gridfold/core/executor.hpp"

struct CUctx_st;

namespace gridfold::detail {
class driver;
}

namespace gridfold::python::cuda {

/// Makes a GPU current for a scope, as default streams belong to whichever is.
class device_scope {
 public:
  explicit device_scope(int device);
  ~device_scope();  // NOLINT(performance-trivially-destructible): only without CUDA
  device_scope(const device_scope&) = delete;
  device_scope& operator=(const device_scope&) = delete;

 private:
  CUctx_st* previous_ = nullptr;
  const detail::driver* switched_by_ = nullptr;
};

bool is_capturing(CUstream_st* stream);
void wait_for_stream(CUstream_st* stream);
void wait_for_device();

/// A clear one that the host and every GPU can reach. It is never freed.
status* new_status();

}  // namespace gridfold::python::cuda
