// Loops with a group in each lane, written for the compiler to vectorise once for each instruction set.
#include "gridfold/cpu/panel_loops.hpp"

#include "families.hpp"
#include "gridfold/statistics/quick_lanes.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/panel_loops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/panel_results-inl.hpp"
#include "cpu/panel_tiles-inl.hpp"
#include "cpu/transpose-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace gridfold::detail::HWY_NAMESPACE {
namespace {

constexpr int64_t nowhere = INT64_MAX;

template <class Totals, class Visit>
HWY_INLINE void for_each_wanted_sum(Totals& totals, Visit visit) {
  if (totals.wanted.sum) visit(&panel_totals::sum);
  if (totals.wanted.products) visit(&panel_totals::products);
  if (totals.wanted.exponentials) visit(&panel_totals::exponentials);
}

void clear(panel_totals& totals, int width) {
  std::fill_n(totals.numbers, width, 0);
  std::fill_n(totals.nans, width, 0);
  for_each_wanted_sum(totals, [&](auto member) {
    std::fill_n((totals.*member).head, width, -0.0);
    std::fill_n((totals.*member).tail, width, 0);
    std::fill_n((totals.*member).doubt, width, 0);
  });
  if (!totals.wanted.extremes) return;
  std::fill_n(totals.lowest, width, ~uint64_t{0});
  std::fill_n(totals.highest, width, 0);
  for (int64_t* rows : {totals.lowest_row, totals.highest_row, totals.nan_row}) std::fill_n(rows, width, nowhere);
}

/// The general way: part of one row, with each value's part in the statistics worked out.
template <class T>
class staged_row {
 public:
  staged_row(const panel& in, int row, int first, int width, dtype type) : first_(first), width_(width), type_(type) {
    const int64_t at = row * in.stride + first;
    load(x_, static_cast<const T*>(in.values) + at);
    if (in.second != nullptr) load(y_, static_cast<const T*>(in.second) + at);
    const T* y = in.second != nullptr ? y_ : x_;
    for (int c = 0; c < width_; ++c) is_nan_[c] = is_nan(x_[c]) | is_nan(y[c]);
    for (int c = 0; c < width_; ++c) is_number_[c] = is_nan_[c] ^ 1;
    for (int c = 0; in.keep != nullptr && c < width_; ++c) {
      is_nan_[c] &= in.keep[at + c] != 0;
      is_number_[c] &= in.keep[at + c] != 0;
    }
  }

  void count(panel_totals& totals) const {
    for (int c = 0; c < width_; ++c) {
      totals.numbers[first_ + c] += is_number_[c];
      totals.nans[first_ + c] += is_nan_[c];
    }
  }

  void add_sums(panel_totals& totals, bool is_paired) const {
    double x[panel_totals::max_width];
    double y[panel_totals::max_width];
    widen(x, x_, -0.0);
    if (is_paired) widen(y, y_, 0.0);
    const double* second = is_paired ? y : x;
    for (int c = 0; totals.wanted.sum && c < width_; ++c) {
      running_total sum = running_total::in(totals.sum, first_ + c);
      sum.add_carefully(x[c]);
      sum.store(totals.sum, first_ + c);
    }
    for (int c = 0; totals.wanted.products && c < width_; ++c) {
      running_total sum = running_total::in(totals.products, first_ + c);
      sum.add_product(x[c], second[c]);
      sum.store(totals.products, first_ + c);
    }
  }

  void add_extremes(panel_totals& totals, int64_t row) const {
    const ordering<T> order(type_);
    for (int c = 0; c < width_; ++c) {
      const uint64_t key = order.key(to_bits(x_[c]));
      note_ends(totals, first_ + c, is_number_[c] != 0, key, row, key, row);
      totals.nan_row[first_ + c] = least(totals.nan_row[first_ + c], is_nan_[c] != 0 ? row : nowhere);
    }
  }

  template <int Precision>
  void add_exponentials(panel_totals& totals) const {
    const ordering<T> order(type_);
    panel_totals::sums& sums = totals.exponentials;
    for (int c = 0; c < width_; ++c) {
      const auto term = term_of<Precision>(x_[c], T{}, order, is_number_[c] != 0);
      running_total sum = running_total::in(sums, first_ + c);
      sum.add_carefully(term.as_double());
      sum.doubt += term.is_too_small() ? underflow_slack : 0;
      sum.store(sums, first_ + c);
    }
  }

 private:
  void load(T* to, const T* from) const {
    std::memcpy(to, from, width_ * sizeof(T));
    if constexpr (std::same_as<T, uint8_t>) {
      for (int c = 0; type_ == dtype::boolean && c < width_; ++c) to[c] = to[c] != 0;
    }
  }

  /// An integer too long for a double becomes infinity, which leaves its group in doubt.
  void widen(double* to, const T* from, double neutral) const {
    const auto with = [&](auto convert) {
      for (int c = 0; c < width_; ++c) {
        const double value = convert(from[c]);
        to[c] = is_number_[c] != 0 ? value : neutral;
      }
    };
    const auto whole = [](auto integer) {
      const auto value = static_cast<double>(integer);
      return sizeof(T) < 8 || magnitude_of(value) < 0x1p53 ? value : __builtin_inf();
    };
    if constexpr (float_element<T>) {
      with([](T value) { return to_double(value); });
    } else if (is_signed_integer(type_)) {
      with([=](T value) { return whole(static_cast<std::make_signed_t<T>>(value)); });
    } else {
      with(whole);
    }
  }

  int first_;
  int width_;
  dtype type_;
  T x_[panel_totals::max_width];
  T y_[panel_totals::max_width];
  uint8_t is_number_[panel_totals::max_width];
  uint8_t is_nan_[panel_totals::max_width];
};

template <class T>
HWY_NOINLINE void add_staged(panel_totals& totals, const panel& in, int first_row, int last_row, int first, int width,
                             const settings& settings) {
  const auto [sum, products, exponentials, extremes] = totals.wanted;
  for (int row = first_row; row < last_row; ++row) {
    const staged_row<T> staged(in, row, first, width, settings.type);
    staged.count(totals);
    if (sum || products) staged.add_sums(totals, in.second != nullptr);
    if (extremes) staged.add_extremes(totals, in.first_row + row);
    if (exponentials) {
      with_term_precision<T>(
          settings, [&](auto precision) { staged.template add_exponentials<decltype(precision)::value>(totals); });
    }
  }
}

template <class T, int Width>
HWY_NOINLINE void add_tile(panel_totals& totals, const panel& in, int row, int column, const settings& settings) {
  const tile<T, Width> values(in, row, column);
  const int rows = least(in.rows - row, +values.max_rows);
  if (totals.wanted.extremes && !values.try_add_extremes(totals, ordering<T>(settings.type), in.first_row + row)) {
    return add_staged<T>(totals, in, row, row + rows, column, Width, settings);
  }
  if constexpr (float_element<T>) {
    if (totals.wanted.sum || totals.wanted.products)
      values.add_sums(totals, in.second != nullptr, settings.has_wide_result);
  }
  for (int c = 0; c < Width; ++c) totals.numbers[column + c] += rows;
}

template <class T>
void add_panel(panel_totals& totals, const panel& in, const settings& settings) {
  const auto [sum, products, exponentials, extremes] = totals.wanted;
  const bool has_sums = sum || products;
  const bool suits_tiles = in.keep == nullptr && !exponentials && settings.type != dtype::boolean &&
                           (has_sums ? float_element<T> && !totals.looks_for_nans : extremes);
  if (!suits_tiles) return add_staged<T>(totals, in, 0, in.rows, 0, in.width, settings);
  for (int row = 0; row < in.rows; row += tile<T, 1>::max_rows) {
    int column = 0;
    for (; column + 64 <= in.width; column += 64) add_tile<T, 64>(totals, in, row, column, settings);
    for (; column + 16 <= in.width; column += 16) add_tile<T, 16>(totals, in, row, column, settings);
    for (; column + 4 <= in.width; column += 4) add_tile<T, 4>(totals, in, row, column, settings);
    for (; column < in.width; ++column) add_tile<T, 1>(totals, in, row, column, settings);
  }
}

void add(panel_totals& totals, const panel& in, const settings& settings) {
  visit_encoding(settings.type, [&]<class T>(std::type_identity<T>) { add_panel<T>(totals, in, settings); });
}

bool has_nans(const panel_totals& totals, int width) {
  int64_t found = 0;
  const double* heads = totals.wanted.products ? totals.products.head
                        : totals.wanted.sum    ? totals.sum.head
                                               : totals.nans;
  for (int c = 0; c < width; ++c) found |= (totals.nans[c] != 0) | __builtin_isnan(heads[c]);
  return found != 0;
}

void merge(panel_totals& totals, int to, const panel_totals& later, int from) {
  totals.numbers[to] += later.numbers[from];
  totals.nans[to] += later.nans[from];
  for_each_wanted_sum(totals, [&](auto member) {
    running_total sum = running_total::in(totals.*member, to);
    sum.merge(running_total::in(later.*member, from));
    sum.store(totals.*member, to);
  });
}

const panel_loops* all_loops() {
  static constexpr panel_loops loops{clear, add, has_nans, merge, decide_panel, decide_logsumexp, transpose};
  return &loops;
}

}  // namespace
}  // namespace gridfold::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gridfold::detail {

HWY_EXPORT(all_loops);

const panel_loops& best_panel_loops() { return *HWY_DYNAMIC_DISPATCH(all_loops)(); }

}  // namespace gridfold::detail
#endif
