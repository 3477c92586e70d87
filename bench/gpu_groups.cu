#include "gpu_groups.cuh"

namespace bench {
namespace {

namespace gf = gridfold;

class measuring_allocator : public gf::allocator {
 public:
  void* allocate(size_t bytes, cudaStream_t stream) override {
    void* address = nullptr;
    must(cudaMallocAsync(&address, bytes, stream));
    peak = std::max(peak, held_ += bytes);
    return address;
  }

  void deallocate(void* address, size_t bytes, cudaStream_t stream) noexcept override {
    cudaFreeAsync(address, stream);
    held_ -= bytes;
  }

  size_t peak = 0;

 private:
  size_t held_ = 0;
};

}  // namespace

group_bench::group_bench(const report& to) : out(to) {
  data.hold(gf::dtype::float32, pattern::normal, 0);
  constexpr auto bytes = static_cast<int64_t>(gpu_data::usual_bytes);
  floor_us_per_byte_ =
      stream_us(stream, 10, [&] { peer.cub_sum(gf::dtype::float32, data.device(), bytes / 4, results_.get()); }) /
      bytes;
}

group_bench::timing group_bench::time(const std::string& name, const call& what) {
  results unused{};
  std::vector<gf::dynamic::request> on_gpu = requests_for(what.op, what.type, unused.data());
  std::vector<gf::dynamic::request> on_cpu = on_gpu;
  const double bytes = what.bytes_read + static_cast<double>(place_results(on_gpu, results_.get(), what.groups));
  measuring_allocator scratch;
  what.on_gpu({stream, nullptr, &scratch}, on_gpu, status_.get());
  for (const gf::dynamic::request& request : on_gpu) {
    must(cudaMemsetAsync(request.to.address, 0xff, what.groups * size_of(request.to.type), stream));
  }
  const double us = stream_us(stream, 4, [&] { what.on_gpu({stream}, on_gpu, status_.get()); });

  const int64_t room = std::min(what.groups, 2 * most_checked);
  const auto expected = std::make_unique_for_overwrite<char[]>(on_cpu.size() * (room * sizeof(uint64_t) + 256));
  place_results(on_cpu, expected.get(), room);
  const int64_t checked = what.on_cpu(on_cpu);
  for (size_t i = 0; i < on_gpu.size(); ++i) {
    const int64_t each = size_of(on_gpu[i].to.type);
    std::vector<char> got(checked * each);
    must(cudaMemcpy(got.data(), static_cast<char*>(on_gpu[i].to.address) + (what.groups - checked) * each, got.size(),
                    cudaMemcpyDeviceToHost));
    require_right(std::memcmp(got.data(), on_cpu[i].to.address, got.size()) == 0, name);
  }
  return {us, floor_us_per_byte_ * bytes, bytes, scratch.peak};
}

group_bench::timing group_bench::beside_floor(const std::string& group, const std::string& name, const call& what,
                                              target wanted) {
  const timing found = time(name, what);
  out.add({group, name, found.us, "floor", found.floor_us, wanted, found.bytes, found.scratch_bytes});
  return found;
}

void run_groups(const report& out, uint64_t seed) {
  group_bench bench(out);
  run_axes(bench);
  run_segments(bench);
  run_keys(bench);
  run_lists(bench);
  run_streams(bench);
  run_sweep(bench, seed);
}

}  // namespace bench
