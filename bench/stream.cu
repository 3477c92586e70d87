// Accumulators on the GPU: group "stream".
#include <malloc.h>

#include "gpu_groups.cuh"
#include "gridfold/dynamic_accumulator.hpp"

namespace bench {
namespace {

namespace gf = gridfold;
using gf::dtype;
using gf::dynamic::accumulator;

accumulator accumulator_for(const std::string& op, dtype type, bool by_columns) {
  return accumulator({operations_of(op), type, by_columns});
}

/// With no width, it has one dimension.
gf::dynamic::groups chunk_at(const char* memory, dtype type, int64_t bytes, int64_t width = 0) {
  const int64_t rows = bytes / size_of(type) / std::max<int64_t>(width, 1);
  const gf::layout shape = width == 0 ? gf::detail::row_major({rows}) : gf::detail::row_major({rows, width});
  return {{type, memory, gf::detail::checked_size(shape)}, shape, {}};
}

/// Against as many of the chunk, totalled once on the CPU.
void check(const accumulator& totals, const gf::dynamic::groups& chunk_on_host, int64_t chunks,
           const std::string& name) {
  accumulator one(totals.kind());
  accumulator expected(totals.kind());
  one.add(gf::cpu{}, chunk_on_host);
  for (int64_t i = 0; i < chunks; ++i) expected.merge(one);
  require_right(totals.to_bytes() == expected.to_bytes(), name);
}

void time_add(group_bench& bench, const std::string& op, dtype type, int64_t bytes, int64_t width, target wanted) {
  const std::string name = "add " + size_name(bytes) + ", " + name_of(type) + " " + op +
                           (width > 0 ? ", " + std::to_string(width) + " columns" : "");
  if (!bench.out.wants("stream", name)) return;
  bench.data.hold(type, pattern::normal, bytes);
  const gf::dynamic::groups chunk = chunk_at(bench.data.device(), type, bytes, width);
  accumulator totals = accumulator_for(op, type, width > 0);
  int64_t chunks = 0;
  const double time = stream_us(bench.stream, bytes > 16 * mib ? 10 : 100, [&] {
    totals.add(gf::gpu{bench.stream}, chunk);
    ++chunks;
  });
  check(totals, chunk_at(bench.data.host(), type, bytes, width), chunks, name);
  const auto read = static_cast<double>(bytes);
  bench.out.add({"stream", name, time, "floor", bench.floor_us(read), wanted, read});
}

void time_feed(group_bench& bench, const std::string& op, bool is_pinned) {
  constexpr int64_t bytes = 1024 * mib;
  const std::string name =
      std::string("feed 1 GiB of ") + (is_pinned ? "pinned" : "pageable") + " memory, float32 " + op;
  if (!bench.out.wants("stream", name)) return;
  bench.data.hold(dtype::float32, pattern::normal, bytes);
  std::vector<char> values(bench.data.host(), bench.data.host() + bytes);
  char* pinned = nullptr;
  if (is_pinned) must(cudaMallocHost(&pinned, bytes));
  const std::unique_ptr<char, decltype(&cudaFreeHost)> owner(pinned, cudaFreeHost);
  const char* const from = is_pinned ? std::ranges::copy(values, pinned).out - bytes : values.data();

  accumulator totals = accumulator_for(op, dtype::float32, false);
  constexpr int calls = 5;
  const double time = wall_us(calls, [&] {
    totals.feed(gf::gpu{bench.stream}, chunk_at(from, dtype::float32, bytes));
    must(cudaStreamSynchronize(bench.stream));
  });
  const double copy =
      wall_us(calls, [&] { must(cudaMemcpy(bench.spare_results(), from, bytes, cudaMemcpyHostToDevice)); });
  check(totals, chunk_at(from, dtype::float32, bytes), calls + 1, name);
  bench.out.add({"stream", name, time, "cudaMemcpy", copy, is_pinned ? target(0.9) : std::nullopt, bytes});
}

/// Chunks take turns on the CPU, the GPU and through it.
void measure_memory(group_bench& bench) {
  if (!bench.out.wants("stream", "memory")) return;
  bench.data.hold(dtype::float64, pattern::normal, mib);
  const gf::dynamic::groups on_host = chunk_at(bench.data.host(), dtype::float64, mib / 8, 64);
  accumulator totals = accumulator_for("describe", dtype::float64, true);
  int64_t chunks = 0;
  const auto used_after = [&](int64_t wanted) {
    for (; chunks < wanted; chunks += 3) {
      totals.add(gf::cpu{}, on_host);
      totals.add(gf::gpu{bench.stream}, chunk_at(bench.data.device(), dtype::float64, mib / 8, 64));
      totals.feed(gf::gpu{bench.stream}, on_host);
    }
    size_t free = 0;
    size_t all = 0;
    must(cudaStreamSynchronize(bench.stream));
    must(cudaMemGetInfo(&free, &all));
    return std::pair<int64_t, int64_t>(mallinfo2().uordblks + mallinfo2().hblkhd, all - free);
  };
  const auto [host_before, gpu_before] = used_after(3000);
  const auto [host_after, gpu_after] = used_after(30'000);
  check(totals, on_host, chunks, "memory");
  bench.out.note("stream   memory from 3,000 chunks to 30,000 grew by " + std::to_string(host_after - host_before) +
                 " bytes on the host and " + std::to_string(gpu_after - gpu_before) + " on the GPU");
}

}  // namespace

void run_streams(group_bench& bench) {
  for (const dtype type : timed_types) {
    time_add(bench, "sum", type, 256 * mib, 0, 0.85);
    time_add(bench, "describe", type, 256 * mib, 0,
             type == dtype::bfloat16 ? std::nullopt : target(type == dtype::float32 ? 0.6 : 0.3));
    for (const char* op : {"sum", "describe"}) {
      time_add(bench, op, type, mib, 0, {});
      time_add(bench, op, type, mib, 768, {});
      for (const int64_t width : {3, 768, 50'257}) time_add(bench, op, type, 256 * mib, width, {});
    }
  }
  for (const char* op : {"sum", "describe"}) time_feed(bench, op, true);
  time_feed(bench, "describe", false);
  measure_memory(bench);
}

}  // namespace bench
