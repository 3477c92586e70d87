// The group "lists".
#include "gpu_groups.cuh"

namespace bench {
namespace {

namespace gf = gridfold;
using gf::dtype;

/// The sizes of the 148 parameter arrays of a 12-layer transformer of width 768.
std::vector<int64_t> transformer_sizes() {
  constexpr int64_t width = 768;
  std::vector<int64_t> sizes{50257 * width, 1024 * width, width, width};
  for (int layer = 0; layer < 12; ++layer) {
    sizes.insert(sizes.end(), {3 * width * width, 3 * width, width * width, width, 4 * width * width, 4 * width,
                               4 * width * width, width, width, width, width, width});
  }
  return sizes;
}

/// Arrays one after another in the benchmark's floats. Every `narrow_one_in`th is of bfloat16.
struct arrays_in_turn {
  std::vector<int64_t> sizes;
  size_t narrow_one_in = 0;

  gf::list_of_arrays in(const char* memory, bool are_together, double* bytes = nullptr) const {
    gf::list_of_arrays all{{}, are_together};
    int64_t at = 0;
    for (size_t i = 0; i < sizes.size(); ++i) {
      const dtype type = narrow_one_in != 0 && i % narrow_one_in == 1 ? dtype::bfloat16 : dtype::float32;
      all.arrays.add({type, memory + at, sizes[i]});
      at += sizes[i] * size_of(type);
    }
    if (bytes != nullptr) *bytes = static_cast<double>(at);
    return all;
  }
};

/// Pairs of bfloat16 are ordinary floats too, so both types can share one memory.
group_bench::timing measure(group_bench& bench, const std::string& name, const arrays_in_turn& arrays,
                            const std::string& op, bool are_together) {
  bench.data.hold(arrays.narrow_one_in != 0 ? dtype::bfloat16 : dtype::float32, pattern::normal, 0);
  double bytes = 0;
  const gf::list_of_arrays all = arrays.in(bench.data.device(), are_together, &bytes);
  const int64_t groups = are_together ? 1 : std::ssize(arrays.sizes);
  const auto on_gpu = [&](const gf::gpu& gpu, auto requests, gf::status* faults) {
    gf::dynamic::reduce_into(gpu, all, requests, faults);
  };
  const auto on_cpu = [&](auto requests) {
    gf::dynamic::reduce(gf::cpu{}, arrays.in(bench.data.host(), are_together), requests);
    return groups;
  };
  return bench.time(name, {op, dtype::float32, groups, bytes, on_gpu, on_cpu});
}

double as_one_array_us(group_bench& bench, const std::string& op, int64_t size) {
  const auto requests = requests_for(op, dtype::float32, reinterpret_cast<uint64_t*>(bench.spare_results()));
  const gf::dynamic::array values{dtype::float32, bench.data.device(), size};
  return stream_us(bench.stream, 20, [&] { gf::dynamic::reduce_into(gf::gpu{bench.stream}, values, requests); });
}

}  // namespace

void run_lists(group_bench& bench) {
  const std::pair<std::string, arrays_in_turn> lists[] = {{"148 of float32", {transformer_sizes()}},
                                                          {"148 of float32 and bfloat16", {transformer_sizes(), 3}},
                                                          {"1,000 of 4,096", {std::vector<int64_t>(1000, 4096)}}};
  for (const auto& [label, arrays] : lists) {
    for (const bool are_together : {true, false}) {
      for (const std::string op : {"norm", "sum", "var", "argmax", "describe"}) {
        std::string name = op;
        name.append(are_together ? ", together, " : ", each, ").append(label);
        if (!bench.out.wants("lists", name)) continue;
        const auto [us, floor_us, bytes, scratch] = measure(bench, name, arrays, op, are_together);
        if (arrays.sizes.size() == 1000) {
          bench.out.add({"lists", name, us, "as one array", as_one_array_us(bench, op, int64_t{1000} * 4096), 0.25,
                         bytes, scratch});
        } else {
          bench.out.add({"lists", name, us, "floor", floor_us, 0.85, bytes, scratch});
        }
      }
    }
  }
}

}  // namespace bench
