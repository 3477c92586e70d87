// The groups "segments" and "keys".
#include <cmath>
#include <random>

#include "gpu_groups.cuh"

namespace bench {
namespace {

namespace gf = gridfold;

struct length_pattern {
  std::string name;
  std::function<int64_t(std::mt19937_64&, int64_t segment, int64_t rows)> draw;
  double beside_cub;  ///< The target.
};

std::vector<length_pattern> length_patterns() {
  const auto between = [](int64_t least, int64_t most) {
    return [=](std::mt19937_64& random, int64_t, int64_t) {
      return least + static_cast<int64_t>(random() % (most - least + 1));
    };
  };
  const auto power_law = [](std::mt19937_64& random, int64_t, int64_t) {
    return static_cast<int64_t>(std::min(1e7, std::pow(static_cast<double>((random() >> 11) + 1) * 0x1p-53, -1 / 1.1)));
  };
  return {{"0 to 8", between(0, 8), 10},
          {"1 to 64", between(1, 64), 10},
          {"1 to 512", between(1, 512), 0.9},
          {"1 to 16,384", between(1, 16384), 0.9},
          {"power law", power_law, 10},
          {"one holds half", [](auto&, int64_t segment, int64_t rows) { return segment == 0 ? rows / 2 : 1000; }, 10},
          {"8 equal", [](auto&, int64_t, int64_t rows) { return rows / 8; }, 10}};
}

std::vector<int32_t> draw_offsets(const length_pattern& lengths, int64_t rows) {
  std::mt19937_64 random(1);
  std::vector<int32_t> offsets{0};
  while (offsets.back() < rows) {
    offsets.push_back(
        static_cast<int32_t>(std::min(rows, offsets.back() + lengths.draw(random, std::ssize(offsets) - 1, rows))));
  }
  return offsets;
}

/// Rows of features, with offsets or keys on both sides.
class indexed_rows {
 public:
  indexed_rows(gf::grouped_by kind, int64_t rows, int64_t features, int64_t count, std::vector<int32_t> indices)
      : kind_(kind),
        rows_(rows),
        features_(features),
        count_(count),
        on_host_(std::move(indices)),
        on_device_(device_copy(on_host_)) {}

  const int32_t* on_device() const { return on_device_.get(); }
  int64_t count() const { return count_; }

  group_bench::call call(group_bench& bench, const std::string& op, gf::dtype type) const {
    bench.data.hold(type, pattern::normal, 0);
    const auto on_gpu = [this, &bench, type](const gf::gpu& gpu, auto requests, gf::status* faults) {
      gf::dynamic::reduce_into(gpu, in(type, bench.data.device(), on_device()), requests, faults);
    };
    const auto on_cpu = [this, &bench, type](auto requests) {
      const int64_t kept = std::min(count_, group_bench::most_checked / features_);
      gf::dynamic::groups all = in(type, bench.data.host(), on_host_.data());
      std::vector<int32_t> keys;
      std::vector<uint8_t> mask;
      all.by.count = kept;
      if (kind_ == gf::grouped_by::offsets) {
        all.by.first = {&on_host_[count_ - kept], gf::dtype::int32, kept + 1};
      } else if (kept < count_) {
        for (const int32_t key : on_host_) {
          keys.push_back(std::max<int32_t>(key - static_cast<int32_t>(count_ - kept), 0));
          mask.push_back(key >= count_ - kept ? 1 : 0);
        }
        all.by.first.data = keys.data();
        all.values.select.mask = mask.data();
        all.shape.mask_stride[0] = 1;
        all.shape.mask_stride[1] = 0;
      }
      gf::dynamic::reduce(gf::cpu{}, all, requests);
      return kept * features_;
    };
    const auto bytes = static_cast<double>(rows_ * features_ * size_of(type) + 4 * std::ssize(on_host_));
    return {op, type, count_ * features_, bytes, on_gpu, on_cpu};
  }

 private:
  gf::dynamic::groups in(gf::dtype type, const void* values, const int32_t* indices) const {
    return {{type, values, rows_ * features_},
            gf::detail::row_major({rows_, features_}),
            {.kind = kind_, .count = count_, .first = {indices, gf::dtype::int32, std::ssize(on_host_)}}};
  }

  gf::grouped_by kind_;
  int64_t rows_;
  int64_t features_;
  int64_t count_;
  std::vector<int32_t> on_host_;
  std::shared_ptr<int32_t> on_device_;
};

indexed_rows segments_of(const length_pattern& lengths, int64_t rows, int64_t features) {
  std::vector<int32_t> offsets = draw_offsets(lengths, rows);
  const int64_t count = std::ssize(offsets) - 1;
  return {gf::grouped_by::offsets, rows, features, count, std::move(offsets)};
}

const float* floats_of(const group_bench& bench) { return reinterpret_cast<const float*>(bench.data.device()); }

void measure_segments(group_bench& bench, const length_pattern& lengths, gf::dtype type, int64_t features) {
  std::optional<indexed_rows> rows;
  for (const std::string op : timed_operations) {
    const std::string name =
        std::string(name_of(type)) + " " + op + ", " + lengths.name + (features > 1 ? ", 128 features" : "");
    if (!bench.out.wants("segments", name)) continue;
    if (!rows) rows = segments_of(lengths, 256 * mib / size_of(type) / features, features);
    const auto ours = bench.beside_floor("segments", name, rows->call(bench, op, type), features > 1 ? 0.8 : 0.6);
    if (op != "sum" || type != gf::dtype::float32 || features > 1) continue;
    const double peer_us = stream_us(bench.stream, 1, [&] {
      bench.peer.cub_segment_sums(floats_of(bench), rows->on_device(), rows->count(), bench.spare_results());
    });
    bench.out.add({"segments", name, ours.us, "CUB by offsets", peer_us, lengths.beside_cub, ours.bytes});
  }
}

void measure_sorted_keys(group_bench& bench, const length_pattern& lengths, int64_t size) {
  const std::string name = "float32 sum, sorted, " + lengths.name;
  if (!bench.out.wants("keys", name)) return;
  const std::vector<int32_t> offsets = draw_offsets(lengths, size);
  std::vector<int32_t> keys(size);
  for (int32_t key = 0; key + 1 < std::ssize(offsets); ++key)
    std::fill(&keys[offsets[key]], keys.data() + offsets[key + 1], key);
  const indexed_rows rows(gf::grouped_by::sorted_keys, size, 1, std::ssize(offsets) - 1, std::move(keys));
  const auto ours = bench.time(name, rows.call(bench, "sum", gf::dtype::float32));
  const double peer_us = stream_us(bench.stream, 4, [&] {
    bench.peer.cub_sums_by_key(floats_of(bench), rows.on_device(), size, bench.spare_results());
  });
  bench.out.add({"keys", name, ours.us, "CUB ReduceByKey", peer_us, 0.9, ours.bytes, ours.scratch_bytes});
}

indexed_rows random_keys(int64_t rows, int64_t features, int64_t count) {
  std::mt19937 random(1);
  std::vector<int32_t> keys(rows);
  for (int32_t& key : keys) key = static_cast<int32_t>(random() % count);
  return {gf::grouped_by::keys, rows, features, count, std::move(keys)};
}

void measure_unsorted_keys(group_bench& bench, int64_t size, int64_t features, int64_t count, target for_sum) {
  std::optional<indexed_rows> rows;
  for (const gf::dtype type : timed_types) {
    for (const std::string op : timed_operations) {
      const std::string name = std::string(name_of(type)) + " " + op + ", " + std::to_string(count) + " keys" +
                               (features > 1 ? ", 128 features" : "");
      const bool is_headline = type == gf::dtype::float32 && op == "sum";
      const bool is_shown = type == gf::dtype::float32 ? features == 1 || op == "sum" : features == 1 && op == "sum";
      if (!is_shown || !bench.out.wants("keys", name)) continue;
      if (!rows) rows = random_keys(size / features, features, count);
      bench.beside_floor("keys", name, rows->call(bench, op, type), is_headline ? for_sum : std::nullopt);
    }
  }
}

}  // namespace

void run_segments(group_bench& bench) {
  const std::vector<length_pattern> patterns = length_patterns();
  for (const gf::dtype type : timed_types) {
    for (const length_pattern& lengths : patterns) measure_segments(bench, lengths, type, 1);
    for (const int i : {1, 4}) measure_segments(bench, patterns[i], type, 128);
  }
}

void run_keys(group_bench& bench) {
  constexpr int64_t size = int64_t{1} << 26;
  for (const length_pattern& lengths : length_patterns()) measure_sorted_keys(bench, lengths, size);
  measure_unsorted_keys(bench, size, 1, 16, 0.7);
  measure_unsorted_keys(bench, size, 1, 4096, 0.25);
  measure_unsorted_keys(bench, size, 1, 1 << 20, 0.06);
  measure_unsorted_keys(bench, 4 * size, 128, 1 << 20, {});
}

}  // namespace bench
