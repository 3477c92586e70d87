#include "gpu/kernels.cuh"
#include "gridfold/gpu/strategies/single_pass.cuh"

namespace gridfold::detail {

template <class T>
void run_requests_on_gpu(gpu_call& call, const dynamic::array& values, std::span<const dynamic::request> requests) {
  run_requests<T>(call, values, requests);
}

template void run_requests_on_gpu<GRIDFOLD_ENCODING>(gpu_call&, const dynamic::array&,
                                                     std::span<const dynamic::request>);

}  // namespace gridfold::detail
