// Takes a chunk through the loops of each statistic, a block at a time, with the best instruction set that the CPU has.
#include "gridfold/cpu/loops.hpp"

#include "families.hpp"
#include "gridfold/system.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/loops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/float_redo-inl.hpp"
#include "cpu/float_scan-inl.hpp"
#include "cpu/plain_loops-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace gridfold::detail::HWY_NAMESPACE {

template <class T>
class block_feeder {
 public:
  block_feeder(const chunk& values, const settings& settings, const chunk_totals& totals)
      : chunk_(values),
        settings_(settings),
        sum_(total_of<sum_statistic>(totals.sum)),
        products_(total_of<products_statistic>(totals.products)),
        extremes_(total_of<extremes_statistic>(totals.extremes)),
        counts_(total_of<counts_statistic>(totals.counts)),
        running_product_(total_of<running_product_statistic>(totals.running_product)),
        exponentials_(total_of<exponentials_statistic>(totals.exponentials)) {}

  void run() {
    const auto* values = static_cast<const T*>(chunk_.values);
    const auto* second = is_paired() ? static_cast<const T*>(chunk_.second) : values;
    for (int64_t at = 0; at < chunk_.size; at += block<T>::max_size) {
      const auto size = static_cast<int>(least<int64_t>(chunk_.size - at, block<T>::max_size));
      block<T> next{values + at, second + at, size, chunk_.first + at, nullptr};
      if (chunk_.offsets != nullptr) next = {next.values, next.second, size, chunk_.first, chunk_.offsets + at};
      if constexpr (std::same_as<T, uint8_t>) {
        if (settings_.type == dtype::boolean) {
          add_converted<uint8_t>(next, [](uint8_t byte) { return byte != 0; }, [&](const block<T>& in) { add(in); });
          continue;
        }
      }
      add(next);
    }
  }

 private:
  template <template <class> class Statistic>
  using total = typename Statistic<T>::total;

  template <template <class> class Statistic>
  static total<Statistic>* total_of(void* address) {
    return static_cast<total<Statistic>*>(address);
  }

  bool is_paired() const { return chunk_.second != nullptr; }

  template <class To, class Convert, class Use>
  void add_converted(const block<T>& in, Convert convert, Use use) {
    To x[block<T>::max_size];
    To y[block<T>::max_size];
    for (int i = 0; i < in.size; ++i) x[i] = convert(in.values[i]);
    if (is_paired()) {
      for (int i = 0; i < in.size; ++i) y[i] = convert(in.second[i]);
    }
    use(block<To>{x, is_paired() ? y : x, in.size, in.first, in.offsets});
  }

  void add(const block<T>& in) {
    may_hold_extreme_ = true;
    if (sum_ != nullptr || products_ != nullptr) add_sums(in);
    if (extremes_ != nullptr && may_hold_extreme_) extremes_loop<T>::add(in, settings_.type, *extremes_);
    if (counts_ != nullptr) add_counts(in, settings_, *counts_);
    if (running_product_ != nullptr) add_running_product(in, settings_, *running_product_);
    if (exponentials_ != nullptr) {
      with_term_precision<T>(settings_, [&](auto precision) {
        add_exponentials<decltype(precision)::value>(in, settings_, *exponentials_);
      });
    }
  }

  void add_sums(const block<T>& in) {
    if constexpr (!float_element<T>) {
      is_signed_integer(settings_.type) ? add_integer_sums<std::make_signed_t<T>>(in) : add_integer_sums<T>(in);
    } else if constexpr (sizeof(T) == 2) {
      add_converted<float>(
          in, [](T value) { return ieee::widen(value); }, [&](const block<float>& wide) { add_float_sums(wide); });
    } else {
      add_float_sums(in);
    }
  }

  template <class I>
  void add_integer_sums(const block<T>& in) {
    if (sum_ != nullptr) add_integers<I, 1>(in, *sum_);
    if (products_ != nullptr) add_integers<I, 2>(in, *products_);
  }

  template <class F>
  void add_float_sums(const block<F>& in) {
    if (is_paired()) {
      scan<scan_kind{.sum = false, .products = true, .paired = true}>(in);
    } else if (products_ == nullptr) {
      scan<scan_kind{.sum = true, .products = false}>(in);
    } else if (sum_ == nullptr) {
      scan<scan_kind{.sum = false, .products = true}>(in);
    } else if (extremes_ == nullptr) {
      scan<scan_kind{.sum = true, .products = true}>(in);
    } else {
      scan<scan_kind{.sum = true, .products = true, .extremes = true}>(in);
    }

    // The first term nearly always settles the sign of a zero sum.
    if (sum_ != nullptr) {
      sum_->tallies[terms] += in.size;
      for (int i = 0; i < in.size && sum_->tallies[zero_is_positive] == 0; ++i) {
        if (is_finite(in.values[i]) && to_bits(in.values[i]) != format_of<F>().sign_bit())
          sum_->tallies[zero_is_positive] = 1;
      }
    }
    if (products_ != nullptr) {
      products_->tallies[terms] += in.size;
      for (int i = 0; i < in.size && products_->tallies[zero_is_positive] == 0; ++i) {
        const F x = in.values[i];
        const F y = in.second[i];
        if (is_finite(x) && is_finite(y) && !product_is_negative_zero(x, y)) products_->tallies[zero_is_positive] = 1;
      }
    }
  }

  /// Tries each stretch with the windows of the one before, then with its own, and failing that redoes it.
  template <scan_kind Kind, class F>
  void scan(const block<F>& in) {
    using scanner = float_scan<T, Kind>;
    const int whole_steps = in.size / scanner::step * scanner::step;
    may_hold_extreme_ = !Kind.extremes || whole_steps < in.size;
    for (int at = 0; at < whole_steps; at += scanner::max_size) {
      const F* x = in.values + at;
      const F* y = in.second + at;
      const int size = least(whole_steps - at, scanner::max_size);
      const scan_report<F> report = scanner::run(x, y, size, guess_, sum_, products_);
      if constexpr (Kind.extremes) may_hold_extreme_ |= beats_extremes(report);
      if (report.committed) continue;

      const scan_guess own{report.x.top, report.y.top};
      if (scanner::fits(own, report.x, report.y)) {
        guess_ = own;
        scanner::run(x, y, size, guess_, sum_, products_);
      } else {
        redo(x, y, size);
      }
    }
    redo(in.values + whole_steps, in.second + whole_steps, in.size - whole_steps);
  }

  template <class F>
  void redo(const F* x, const F* y, int size) {
    for (int at = 0; at < size; at += redo_size) {
      if (sum_ != nullptr) redo_sum(x + at, least(size - at, redo_size), *sum_);
      if (products_ != nullptr) redo_products(x + at, y + at, least(size - at, redo_size), *products_);
    }
  }

  /// A scan compares values, not keys, so any zero of its may be the one that beats the other.
  template <class F>
  bool beats_extremes(const scan_report<F>& report) const {
    if (!report.x.finite || extremes_->is_empty()) return true;
    const ordering<T> order(settings_.type);
    const F lowest = ieee::widen(bit_cast<T>(order.value(extremes_->lowest)));
    const F highest = ieee::widen(bit_cast<T>(order.value(extremes_->highest)));
    return report.lowest < lowest || report.highest > highest || (report.lowest == 0 && lowest == 0) ||
           (report.highest == 0 && highest == 0);
  }

  const chunk& chunk_;
  const settings& settings_;
  total<sum_statistic>* sum_;
  total<products_statistic>* products_;
  total<extremes_statistic>* extremes_;
  total<counts_statistic>* counts_;
  total<running_product_statistic>* running_product_;
  total<exponentials_statistic>* exponentials_;
  scan_guess guess_;
  bool may_hold_extreme_ = true;
};

void feed_blocks(const chunk& values, const settings& settings, const chunk_totals& totals) {
  visit_encoding(settings.type,
                 [&]<class T>(std::type_identity<T>) { block_feeder<T>(values, settings, totals).run(); });
}

}  // namespace gridfold::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gridfold {
namespace detail {

HWY_EXPORT(feed_blocks);

void add_chunk(const chunk& values, const settings& settings, const chunk_totals& totals) {
  HWY_DYNAMIC_DISPATCH(feed_blocks)(values, settings, totals);
}

namespace {

const std::vector<int64_t>& usable_targets() {
  static const std::vector<int64_t> targets = hwy::SupportedAndGeneratedTargets();
  return targets;
}

}  // namespace
}  // namespace detail

std::vector<std::string> cpu_targets() {
  std::vector<std::string> names;
  for (const int64_t target : detail::usable_targets()) names.emplace_back(hwy::TargetName(target));
  return names;
}

void use_cpu_target(const std::string& name) {
  for (const int64_t target : detail::usable_targets()) {
    if (name == hwy::TargetName(target)) return hwy::SetSupportedTargetsForTest(target);
  }
  detail::refuse("this CPU and build have no target named " + name);
}

}  // namespace gridfold
#endif
