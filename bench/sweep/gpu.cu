// The sweep on the GPU: large cases beside the floor, and small ones beside three empty launches.
#include "../gpu_groups.cuh"
#include "summary.hpp"

namespace bench {
namespace {

namespace gf = gridfold;

__global__ void do_nothing() {}

}  // namespace

void run_sweep(group_bench& bench, uint64_t seed) {
  const std::vector<drawn_case> cases = draw_cases(bench.out, "GPU", seed, gpu_data::capacity);
  if (cases.empty()) return;
  const double launches_us = 3 * stream_us(bench.stream, 100, [&] { do_nothing<<<1, 32, 0, bench.stream>>>(); });
  char* pinned = nullptr;
  must(cudaMallocHost(&pinned, 2 * drawn_case::most_result_bytes));
  const std::unique_ptr<char, decltype(&cudaFreeHost)> owner(pinned, cudaFreeHost);
  char* const expected = pinned + drawn_case::most_result_bytes;
  char* const results = reinterpret_cast<char*>(bench.spare_results());
  const auto faults = device_copy(std::vector<gf::status>(1));

  sweep_summary summary(bench.out);
  for (const drawn_case& drawn : cases) {
    bench.data.fill(drawn.type, drawn.kind, drawn.span_bytes);
    const std::vector<int32_t> indices = drawn.indices();
    const auto indices_on_gpu = device_copy(indices);
    const drawn_case::subject on_gpu = drawn.in(bench.data.device(), indices_on_gpu.get());
    const auto requests = drawn.requests_into(results);
    must(cudaMemsetAsync(results, 0xff, drawn.result_bytes(), bench.stream));
    const bool is_small = drawn.is_small();
    const double us = stream_us(
        bench.stream,
        is_small                          ? 50
        : drawn.value_bytes() < 512 * mib ? 4
                                          : 1,
        [&] {
          std::visit(
              [&](const auto& all) { gf::dynamic::reduce_into(gf::gpu{bench.stream}, all, requests, faults.get()); },
              on_gpu);
        });

    must(cudaMemcpy(pinned, results, drawn.result_bytes(), cudaMemcpyDeviceToHost));
    std::visit([&](const auto& all) { gf::dynamic::reduce(gf::cpu{}, all, drawn.requests_into(expected)); },
               drawn.in(bench.data.host(), indices.data()));
    require_right(drawn.agree(pinned, expected), drawn.name);

    const auto bytes = static_cast<double>(drawn.value_bytes() + drawn.result_bytes() + 4 * std::ssize(indices));
    summary.add(drawn, us, is_small ? "3 launches" : "floor", is_small ? launches_us : bench.floor_us(bytes), bytes,
                is_small ? target(1) : std::nullopt);
  }
  summary.print();
}

}  // namespace bench
