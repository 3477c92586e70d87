// The little of CUDA's runtime and driver that calls need: errors, contexts and capture modes.
#pragma once

#include <cuda.h>
#include <cuda_runtime.h>

#include <string>

#include "gridfold/core/error.hpp"

namespace gridfold::detail {

inline void check_cuda(cudaError_t result, const char* doing) {
  if (result == cudaSuccess) return;
  cudaGetLastError();  // The exception reports it, so the caller's next check must not find it again.
  throw gpu_error(std::string("gridfold: could not ") + doing + ": " + cudaGetErrorString(result));
}

enum class launch_kind : uint8_t {
  plain,
  overlapping,  ///< The kernel may start before the one ahead of it ends, and must wait for that itself.
  cooperative,
};

/// This kernel's launch and first steps may have overlapped the one before it, and the next may overlap this.
__device__ __forceinline__ void wait_for_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/// A kernel's dynamic shared memory.
template <class T>
__device__ __forceinline__ T* dynamic_shared() {
  extern __shared__ __align__(
      128) char gridfold_shared_bytes[];  // NOLINT(readability-redundant-declaration): one for each T
  return reinterpret_cast<T*>(gridfold_shared_bytes);
}

inline cudaError_t launch_kernel(const void* kernel, dim3 blocks, dim3 threads, size_t shared_bytes,
                                 cudaStream_t stream, launch_kind kind, void** arguments) {
  cudaLaunchAttribute attribute{};
  if (kind == launch_kind::overlapping) {
    attribute.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    attribute.val.programmaticStreamSerializationAllowed = 1;
  } else {
    attribute.id = cudaLaunchAttributeCooperative;
    attribute.val.cooperative = 1;
  }
  const cudaLaunchConfig_t config{blocks, threads,    shared_bytes,
                                  stream, &attribute, kind == launch_kind::plain ? 0U : 1U};
  return cudaLaunchKernelExC(&config, kernel, arguments);
}

inline bool is_capturing(cudaStream_t stream) {
  cudaStreamCaptureStatus capture{};
  check_cuda(cudaStreamIsCapturing(stream, &capture), "query the stream");
  return capture != cudaStreamCaptureStatusNone;
}

/// Of the current device.
inline int device_attribute(cudaDeviceAttr which) {
  int device = 0;
  int value = 0;
  check_cuda(cudaGetDevice(&device), "query the GPU");
  check_cuda(cudaDeviceGetAttribute(&value, which, device), "query the GPU");
  return value;
}

inline int count_processors() { return device_attribute(cudaDevAttrMultiProcessorCount); }

/// Driver functions, found through the runtime so that a program links and starts with no driver installed.
class driver {
  template <class Function>
  static Function* find(const char* name) {
    constexpr unsigned version = 12000;
    void* address = nullptr;
    check_cuda(cudaGetDriverEntryPointByVersion(name, &address, version, cudaEnableLegacyStream), "reach the driver");
    if (address == nullptr) throw gpu_error(std::string("gridfold: the driver lacks ") + name);
    return reinterpret_cast<Function*>(address);
  }

 public:
  decltype(&cuPointerGetAttributes) pointer_attributes =
      find<decltype(cuPointerGetAttributes)>("cuPointerGetAttributes");
  CUresult (*context_of_stream)(CUstream, CUcontext*) = find<CUresult(CUstream, CUcontext*)>("cuStreamGetCtx");
  decltype(&cuCtxGetId) context_id = find<decltype(cuCtxGetId)>("cuCtxGetId");
  decltype(&cuCtxGetCurrent) current_context = find<decltype(cuCtxGetCurrent)>("cuCtxGetCurrent");
  decltype(&cuCtxSetCurrent) set_context = find<decltype(cuCtxSetCurrent)>("cuCtxSetCurrent");

  static const driver& get() {
    static const driver functions;
    return functions;
  }
};

/// Makes a stream's context, and so its device, current for a scope.
class context_scope {
 public:
  explicit context_scope(cudaStream_t stream) : driver_(driver::get()) {
    // Asking about such a stream would fail as well, but compute-sanitizer would then report that.
    const bool is_default = stream == nullptr || stream == cudaStreamLegacy || stream == cudaStreamPerThread;
    driver_.current_context(&previous_);
    if ((is_default && previous_ == nullptr) || !identify(stream)) {
      // A default stream has no context until the runtime makes one, at first or after a reset.
      int device = 0;
      check_cuda(cudaGetDevice(&device), "find a GPU");
      check_cuda(cudaSetDevice(device), "start the GPU");
      if (!identify(stream))
        throw gpu_error("gridfold: the stream belongs to no live CUDA context, or its capture has failed");
      driver_.current_context(&previous_);
    }
    if (previous_ != context_) driver_.set_context(context_);
  }

  ~context_scope() {
    if (previous_ != context_) driver_.set_context(previous_);
  }

  context_scope(const context_scope&) = delete;
  context_scope& operator=(const context_scope&) = delete;

  /// Never reused, unlike a context's handle.
  unsigned long long id() const { return id_; }

 private:
  bool identify(cudaStream_t stream) {
    return driver_.context_of_stream(stream, &context_) == CUDA_SUCCESS &&
           driver_.context_id(context_, &id_) == CUDA_SUCCESS;
  }

  const driver& driver_;
  CUcontext context_ = nullptr;
  CUcontext previous_ = nullptr;
  unsigned long long id_ = 0;
};

/// Allows allocations and waits for a scope. Otherwise they would fail, and spoil any graph that is being captured
/// in global mode, by any thread.
class relaxed_capture_scope {
 public:
  relaxed_capture_scope() { cudaThreadExchangeStreamCaptureMode(&mode_); }
  ~relaxed_capture_scope() { cudaThreadExchangeStreamCaptureMode(&mode_); }
  relaxed_capture_scope(const relaxed_capture_scope&) = delete;
  relaxed_capture_scope& operator=(const relaxed_capture_scope&) = delete;

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

}  // namespace gridfold::detail
