// Launching a kernel whose blocks wait for each other.
#pragma once

#include <string>
#include <type_traits>

#include "gridfold/core/bits.hpp"
#include "gridfold/gpu/runtime.cuh"
#include "gridfold/group/grid.cuh"

namespace gridfold {

struct launch_options {
  dim3 threads = 256;
  dim3 blocks = 0;               ///< With x of 0, as many as can be resident.
  int blocks_per_processor = 0;  ///< If not 0, at most so many. A grid merges and synchronises soonest with 1.
  size_t shared_bytes = 0;       ///< Dynamic shared memory, which may be over 48 KiB.
  cudaStream_t stream = nullptr;
};

namespace detail {

template <class Kernel>
inline constexpr bool takes_grid = false;
template <class... Parameters>
inline constexpr bool takes_grid<void (*)(grid, Parameters...)> = true;

inline int launch_resident(const void* kernel, const launch_options& options, void** arguments) {
  const auto count = [](dim3 shape) { return static_cast<double>(shape.x) * shape.y * shape.z; };
  const auto text = [](double number) { return std::to_string(static_cast<unsigned long long>(number)); };
  const double threads = count(options.threads);
  if (threads < 1 || threads > 1024) refuse("a block has 1 to 1,024 threads, not " + text(threads));
  if (options.blocks_per_processor < 0) refuse("blocks_per_processor cannot be negative");

  const context_scope context(options.stream);
  const relaxed_capture_scope relaxed;
  cudaFuncAttributes attributes{};
  check_cuda(cudaFuncGetAttributes(&attributes, kernel), "load the kernel");
  if (threads > attributes.maxThreadsPerBlock) {
    refuse("the kernel's registers or launch bounds allow " + text(attributes.maxThreadsPerBlock) +
           " threads in a block, not " + text(threads));
  }
  if (options.shared_bytes > static_cast<size_t>(attributes.maxDynamicSharedSizeBytes)) {
    check_cuda(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                    static_cast<int>(least<size_t>(options.shared_bytes, INT32_MAX))),
               "reserve that much shared memory");
  }
  int each = 0;
  check_cuda(
      cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, kernel, static_cast<int>(threads), options.shared_bytes),
      "query the GPU");
  if (options.blocks_per_processor != 0) each = least(each, options.blocks_per_processor);
  const int resident = each * count_processors();

  const bool is_chosen = options.blocks.x != 0;
  dim3 blocks = is_chosen ? options.blocks : dim3(resident);
  if (count(blocks) < 1 || count(blocks) > resident) {
    refuse("a cooperative grid of this kernel can have 1 to " + text(resident) + " blocks, not " + text(count(blocks)));
  }
  const auto launch = [&] {
    return launch_kernel(kernel, blocks, options.threads, options.shared_bytes, options.stream,
                         launch_kind::cooperative, arguments);
  };
  // A context may have only part of the GPU.
  cudaError_t result = launch();
  while (result == cudaErrorCooperativeLaunchTooLarge && !is_chosen && blocks.x > 1) {
    cudaGetLastError();
    blocks.x /= 2;
    result = launch();
  }
  check_cuda(result, "launch the cooperative kernel");
  return static_cast<int>(count(blocks));
}

}  // namespace detail

/// Launches a kernel so that all of its blocks run at once, and returns how many there are. It throws if the grid that
/// the options name could not. It does not wait, and can be captured in a graph. The arguments are those after the
/// grid.
template <class... Parameters>
int launch_cooperative(void (*kernel)(grid, Parameters...), const launch_options& options,
                       std::type_identity_t<Parameters>... arguments) {
  grid proof = grid::assume_cooperative();
  void* addresses[] = {&proof, static_cast<void*>(&arguments)...};
  return detail::launch_resident(reinterpret_cast<const void*>(kernel), options, addresses);
}

template <class Kernel, class... Arguments>
  requires(!detail::takes_grid<Kernel>)
int launch_cooperative(Kernel /*kernel*/, const launch_options& /*options*/, const Arguments&... /*arguments*/) {
  static_assert(detail::takes_grid<Kernel>, "gridfold: give the kernel a gf::grid as its first parameter");
  return 0;
}

}  // namespace gridfold
