#include "drawn_case.hpp"

#include <fmt/format.h>

#include <cstring>
#include <random>

namespace bench {

namespace gf = gridfold;
using gf::dtype;

/// Only the engine is the standard's, as its distributions differ between libraries.
class drawn_case::dice {
 public:
  explicit dice(uint64_t seed) : engine_(seed) {}

  uint64_t bits() { return engine_(); }
  int64_t below(int64_t count) { return static_cast<int64_t>(bits() % count); }
  bool one_in(int count) { return below(count) == 0; }
  double fraction() { return (static_cast<double>(bits() >> 11) + 0.5) * 0x1p-53; }

  /// Evenly on a logarithmic scale.
  int64_t between(int64_t least, int64_t most) {
    const double ratio = static_cast<double>(std::max(most, least) + 1) / static_cast<double>(least);
    return static_cast<int64_t>(static_cast<double>(least) * std::pow(ratio, fraction()));
  }

  template <class T>
  T among(std::initializer_list<T> all) {
    return all.begin()[below(std::ssize(all))];
  }

 private:
  std::mt19937_64 engine_;
};

drawn_case::drawn_case(uint64_t seed, int number, int64_t most_bytes) {
  dice random(scramble(seed) + number);
  const int64_t bytes = random.between(1024, most_bytes);
  draw_values(random);
  const int64_t size = bytes / size_of(type) / (op == "dot" ? 2 : 1) - skew_;
  std::string shape;
  do {
    shape = draw_shape(random, size);
  } while (result_bytes() > most_result_bytes || (by_ >= grouping::offsets && shape_.extent[0] > 1 << 27));
  span_bytes = (op == "dot" ? 2 : 1) * (span_ + skew_) * size_of(type);
  is_ordinary = op != "logsumexp" && by_ != grouping::keys && kind != pattern::cancelling;
  name = fmt::format("{} {} {}, {}{}{}{}", number, name_of(type), op, shape,
                     kind == pattern::normal || kind == pattern::near_one ? "" : ", " + name_of(kind),
                     skip_nan_ ? ", skip" : "", skew_ != 0 ? ", unaligned" : "");
}

void drawn_case::draw_values(dice& random) {
  op = random.among({"sum", "mean", "var", "std", "norm", "dot", "min", "max", "argmin", "argmax", "prod", "any", "all",
                     "count_nonzero", "logsumexp", "describe"});
  type = random.one_in(3) ? static_cast<dtype>(random.below(static_cast<int>(dtype::float16)))
                          : random.among({dtype::float16, dtype::bfloat16, dtype::float32, dtype::float64});
  using enum pattern;
  kind = is_float(type) && random.one_in(2) ? random.among({sorted, offset, some_nan, wide, cancelling}) : normal;
  if (op == "prod") kind = near_one;
  skip_nan_ = is_float(type) && random.one_in(kind == some_nan ? 2 : 4);
  skew_ = random.one_in(4) ? 1 + static_cast<int>(random.below(15)) : 0;
}

std::string drawn_case::draw_shape(dice& random, int64_t size) {
  using enum grouping;
  by_ = random.among({whole, whole, whole, whole, axes, axes, axes, axes, axes, axes, axes, offsets, offsets,
                      sorted_keys, keys, is_float(type) ? random.among({each, together}) : axes});
  is_contiguous_ = true;
  groups_ = parts_ = 1;
  size_ = span_ = size;
  shape_ = gf::detail::row_major({size});
  if (by_ == whole) return gf::detail::text_of(shape_);
  if (by_ == axes) return draw_axes(random, size);
  cut_seed_ = random.bits();
  unevenness_ = random.among({0.0, 0.5, 0.9});
  return (by_ >= each ? draw_list(random, size) : draw_rows(random, size)) + (by_ == keys || unevenness_ == 0 ? ""
                                                                              : unevenness_ < 0.9 ? ", uneven"
                                                                                                  : ", skewed");
}

std::string drawn_case::draw_axes(dice& random, int64_t size) {
  const bool has_gaps = random.one_in(8);
  std::vector<int64_t> extents;
  int64_t rest = has_gaps ? size / 2 : size;
  for (int64_t more = random.among({1, 1, 1, 2, 3}); more > 0 && rest >= 4; --more) {
    rest /= extents.emplace_back(random.between(2, rest / 2));
  }
  extents.insert(extents.begin() + random.below(std::ssize(extents) + 1), rest);
  shape_ = gf::detail::row_major(extents);
  size_ = span_ = gf::detail::checked_size(shape_);
  axes_ = 1 + random.below((1 << shape_.rank) - 2);
  std::string text = gf::detail::text_of(shape_) + " over";
  for (int axis = 0; axis < shape_.rank; ++axis) {
    if ((axes_ >> axis & 1) != 0) text += fmt::format(" {}", axis);
    groups_ *= (axes_ >> axis & 1) != 0 ? 1 : extents[axis];
  }
  if (!has_gaps) return text;
  const int64_t sliced = random.below(std::max(shape_.rank, 1));
  for (int axis = 0; axis <= sliced; ++axis) shape_.second_stride[axis] = shape_.stride[axis] *= 2;
  span_ *= 2;
  is_contiguous_ = false;
  return text + fmt::format(", every other of axis {}", sliced);
}

std::string drawn_case::draw_rows(dice& random, int64_t size) {
  const int64_t features = random.one_in(2) ? 1 : random.between(2, std::min<int64_t>(size / 16, 4096));
  shape_ = gf::detail::row_major({size / features, features});
  size_ = span_ = size / features * features;
  parts_ = random.between(1, size / features / 2);
  groups_ = parts_ * features;
  const char* const parts = by_ == grouping::offsets ? "segments" : by_ == grouping::keys ? "keys" : "sorted keys";
  return fmt::format("{} by {} {}", gf::detail::text_of(shape_), parts_, parts);
}

std::string drawn_case::draw_list(dice& random, int64_t size) {
  parts_ = random.between(1, std::min<int64_t>(size / 64, 1000));
  groups_ = by_ == grouping::each ? parts_ : 1;
  shape_.extent[0] = size / 16;
  size_ = span_ = size / 16 * 16;
  return fmt::format("{} of {} arrays of {} in all", by_ == grouping::each ? "each" : "together", parts_, size_);
}

std::vector<int32_t> drawn_case::indices() const {
  if (by_ < grouping::offsets) return {};
  dice random(cut_seed_);
  const int64_t rows = shape_.extent[0];
  std::vector<int32_t> keys(by_ == grouping::keys || by_ == grouping::sorted_keys ? rows : 0);
  if (by_ == grouping::keys) {
    for (int32_t& key : keys) key = static_cast<int32_t>(random.below(parts_));
    return keys;
  }
  // Each part has one row, and a share of the rest from a power law.
  std::vector<double> shares{0};
  for (int64_t i = 0; i < parts_; ++i) shares.push_back(shares.back() + std::pow(random.fraction(), -unevenness_));
  std::vector<int32_t> offsets(parts_ + 1);
  for (int32_t i = 1; i <= parts_; ++i) {
    offsets[i] = i + static_cast<int32_t>(shares[i] / shares.back() * static_cast<double>(rows - parts_));
    if (!keys.empty()) std::fill(&keys[offsets[i - 1]], keys.data() + offsets[i], i - 1);
  }
  return keys.empty() ? offsets : keys;
}

drawn_case::subject drawn_case::in(const char* memory, const int32_t* copied_indices) const {
  const int64_t width = size_of(type);
  const char* const x = memory + skew_ * width;
  const auto y_at = [&](int64_t at) { return op == "dot" ? x + at + (span_ + skew_) / 16 * 16 * width : nullptr; };
  if (by_ >= grouping::each) {
    gf::list_of_arrays all{{}, by_ == grouping::together, skip_nan_};
    const std::vector<int32_t> offsets = indices();
    for (int64_t i = 0; i < parts_; ++i) {
      const int64_t at = int64_t{16} * offsets[i] * width;
      all.arrays.add({type, x + at, int64_t{16} * (offsets[i + 1] - offsets[i]), y_at(at)});
    }
    return all;
  }
  constexpr gf::grouped_by kinds[] = {gf::grouped_by::nothing, gf::grouped_by::axes, gf::grouped_by::offsets,
                                      gf::grouped_by::sorted_keys, gf::grouped_by::keys};
  gf::grouping by{kinds[static_cast<int>(by_)], axes_};
  if (by_ >= grouping::offsets) {
    by.count = parts_;
    by.first = {copied_indices, dtype::int32, by_ == grouping::offsets ? parts_ + 1 : shape_.extent[0]};
  }
  return gf::dynamic::groups{{type, x, size_, y_at(0), {.skip_nan = skip_nan_}}, shape_, by};
}

std::vector<gf::dynamic::request> drawn_case::unplaced_requests() const {
  results unused{};
  return requests_for(op, by_ == grouping::together ? std::max(type, dtype::float32) : type, unused.data());
}

std::vector<gf::dynamic::request> drawn_case::requests_into(char* memory) const {
  auto all = unplaced_requests();
  place_results(all, memory, groups_);
  return all;
}

int64_t drawn_case::result_bytes() const {
  int64_t bytes = 0;
  for (const gf::dynamic::request& request : unplaced_requests()) bytes += padded_bytes(request, groups_);
  return bytes;
}

bool drawn_case::agree(char* results, const char* others) const {
  for (const gf::dynamic::request& request : requests_into(results)) {
    const int64_t start = static_cast<char*>(request.to.address) - results;
    const int width = size_of(request.to.type);
    if (std::memcmp(results + start, others + start, groups_ * width) == 0) continue;
    if (op != "prod" || !is_float(type)) return false;
    for (int64_t i = 0; i < groups_; ++i) {
      int64_t both[2] = {};
      std::memcpy(&both[0], results + i * width, width);
      std::memcpy(&both[1], others + i * width, width);
      if (std::abs(both[0] - both[1]) > (width == 8 ? 2 * size_ : 1 + (size_ >> 28))) return false;
    }
  }
  return true;
}

std::vector<drawn_case> draw_cases(const report& out, const std::string& where, uint64_t seed, int64_t most_bytes) {
  std::vector<drawn_case> wanted;
  for (int number = 0; number < 500; ++number) {
    drawn_case next(seed, number, most_bytes);
    next.name.insert(0, where + " ");
    if (out.wants("sweep", next.name)) wanted.push_back(next);
  }
  return wanted;
}

}  // namespace bench
