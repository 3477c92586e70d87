// The group "axes".
#include "gpu_groups.cuh"
#include "shapes.hpp"

namespace bench {
namespace {

namespace gf = gridfold;

/// Cuts the outermost kept axis down to its end. Returns how many groups are left.
int64_t keep_last_groups(gf::dynamic::groups& all, int64_t groups) {
  if (groups <= group_bench::most_checked) return groups;
  const int axis = std::countr_one(all.by.axes);
  int64_t& extent = all.shape.extent[axis];
  const int64_t each = groups / extent;
  const int64_t kept = (group_bench::most_checked + each - 1) / each;
  all.values.data =
      static_cast<const char*>(all.values.data) + (extent - kept) * all.shape.stride[axis] * size_of(all.values.type);
  all.values.size = all.values.size / extent * kept;
  extent = kept;
  return kept * each;
}

void measure(group_bench& bench, const axes_of& what, const std::string& op, gf::dtype type, target wanted,
             pattern kind = pattern::normal) {
  const std::string name = std::string(name_of(type)) + " " + op + ", " + what.name() +
                           (kind == pattern::normal ? "" : ", " + name_of(kind));
  if (!bench.out.wants("axes", name)) return;
  bench.data.hold(type, kind, 0);
  const gf::dynamic::groups all = what.in(type, bench.data.device());
  const auto on_gpu = [&](const gf::gpu& gpu, auto requests, gf::status* faults) {
    gf::dynamic::reduce_into(gpu, all, requests, faults);
  };
  const auto on_cpu = [&](auto requests) {
    gf::dynamic::groups last = what.in(type, bench.data.host());
    const int64_t groups = keep_last_groups(last, what.groups());
    gf::dynamic::reduce(gf::cpu{}, last, requests);
    return groups;
  };
  const auto bytes = static_cast<double>(all.values.size * size_of(type));
  const double us = bench.beside_floor("axes", name, {op, type, what.groups(), bytes, on_gpu, on_cpu}, wanted).us;

  if (op != "sum" || type != gf::dtype::float32 || kind != pattern::normal || what.shape.size() != 2 ||
      what.axes != std::vector{1})
    return;
  const double peer_us = stream_us(bench.stream, 1, [&] {
    bench.peer.cub_row_sums(reinterpret_cast<const float*>(bench.data.device()), what.shape[0], what.shape[1],
                            bench.spare_results());
  });
  bench.out.add({"axes", name, us, "CUB fixed size", peer_us, {}, bytes});
}

std::vector<axes_of> other_shapes(int64_t size) {
  std::vector<axes_of> all;
  for (const int64_t length : {2, 3, 7, 16, 33, 128, 1000, 4096, 100'003, 1 << 24})
    all.push_back({{size / length, length}, {1}});
  for (const int64_t length : {2, 10, 100, 5000}) all.push_back({{length, size / length}, {0}});
  for (const int64_t width : {2, 17, 64, 1000}) all.push_back({{size / width, width}, {0}});
  all.push_back({{size / 64 / 768, 64, 768}, {1}});
  all.push_back({{size / 512 / 49, 512, 7, 7}, {0, 2, 3}});
  return all;
}

}  // namespace

void run_axes(group_bench& bench) {
  const axes_of published[] = {
      {{1 << 28}, {0}},      {{1 << 26, 4}, {1}},   {{1 << 26, 3}, {0}},  {{1 << 22, 50}, {1}},
      {{16384, 16384}, {1}}, {{16384, 16384}, {0}}, {{4096, 50257}, {1}}, {{256, 256, 56, 56}, {0, 2, 3}}};
  for (const axes_of& what : published) {
    for (const char* op : timed_operations) measure(bench, what, op, gf::dtype::float32, 0.85);
    for (const char* op : {"norm", "logsumexp"}) measure(bench, what, op, gf::dtype::float32, {});
  }
  for (const gf::dtype type : timed_types) {
    for (const axes_of& what : other_shapes(256 * mib / size_of(type))) {
      for (const char* op : timed_operations) measure(bench, what, op, type, 0.7);
    }
  }
  for (const gf::dtype type : timed_types) {
    const int64_t size = 256 * mib / size_of(type);
    for (const int64_t length : {8, 128, 4096, 1 << 24})
      measure(bench, {{size / length, length}, {1}}, "sum", type, 0.12, pattern::undecided);
  }
}

}  // namespace bench
