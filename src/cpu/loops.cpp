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
namespace {

void clean_bools(const uint8_t* HWY_RESTRICT from, int count, uint8_t* HWY_RESTRICT to) {
  for (int i = 0; i < count; ++i) to[i] = from[i] != 0 ? 1 : 0;
}

template <class T>
void widen_all(const T* HWY_RESTRICT from, int count, float* HWY_RESTRICT to) {
  int i = 0;
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2  // Where Highway emulates the instruction, it loses infinities and NaNs.
  if constexpr (std::same_as<T, float16>) {
    const hn::ScalableTag<float> floats;
    const hn::Rebind<hwy::float16_t, decltype(floats)> halves;
    for (const auto lanes = static_cast<int>(hn::Lanes(floats)); i + lanes <= count; i += lanes) {
      __builtin_prefetch(from + i + block<T>::max_size);
      const auto some = hn::LoadU(halves, reinterpret_cast<const hwy::float16_t*>(from + i));
      hn::StoreU(hn::PromoteTo(floats, some), floats, to + i);
    }
  }
#endif
  for (; i < count; ++i) to[i] = ieee::widen(from[i]);
}

template <class T>
class block_feeder {
 public:
  block_feeder(const chunk& values, const settings& settings, const chunk_totals& totals)
      : chunk_(values),
        settings_(settings),
        sum_(total_of<sum_statistic>(totals.sum)),
        products_(total_of<products_statistic>(totals.products)),
        wants_extremes_(totals.extremes != nullptr),
        extremes_(settings.type, total_of<extremes_statistic>(totals.extremes)),
        counts_(total_of<counts_statistic>(totals.counts)),
        running_product_(total_of<running_product_statistic>(totals.running_product)),
        exponentials_(total_of<exponentials_statistic>(totals.exponentials)),
        rounding_(totals.rounding) {}

  void run() {
    const auto* values = static_cast<const T*>(chunk_.values);
    const auto* second = is_paired() ? static_cast<const T*>(chunk_.second) : values;
    for (int64_t at = 0; at < chunk_.size; at += block<T>::max_size) {
      const auto size = static_cast<int>(least<int64_t>(chunk_.size - at, block<T>::max_size));
      block<T> next{values + at, second + at, size, chunk_.first + at, nullptr};
      if (chunk_.offsets != nullptr) next = {next.values, next.second, size, chunk_.first, chunk_.offsets + at};
      if constexpr (std::same_as<T, uint8_t>) {
        if (settings_.type == dtype::boolean) {
          add_converted<uint8_t>(next, clean_bools, [&](const block<T>& in) {
            add(in);
            extremes_.find_indices();
          });
          continue;
        }
      }
      add(next);
    }
    extremes_.find_indices();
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
    convert(in.values, in.size, x);
    if (is_paired()) convert(in.second, in.size, y);
    use(block<To>{x, is_paired() ? y : x, in.size, in.first, in.offsets});
  }

  void add(const block<T>& in) {
    ends_ = std::nullopt;
    if (sum_ != nullptr || products_ != nullptr) add_sums(in);
    if (wants_extremes_) ends_ ? extremes_.add(in, ends_->first, ends_->second) : extremes_.add(in);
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
      add_converted<float>(in, widen_all<T>, [&](const block<float>& wide) { add_float_sums(wide); });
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
    } else if (!wants_extremes_) {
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

  template <scan_kind Kind, class F>
  void scan(const block<F>& in) {
    if constexpr (Kind.may_round) {
      if (rounding_ == nullptr) return scan<scan_kind{Kind.sum, Kind.products, Kind.paired, false, false}>(in);
    }
    using scanner = float_scan<T, Kind>;
    const int whole_steps = in.size / scanner::step * scanner::step;
    bool saw_all = Kind.extremes && whole_steps == in.size;
    F lowest = std::numeric_limits<F>::max();
    F highest = -lowest;
    for (int at = 0; at < whole_steps; at += scanner::max_size) {
      const int size = least(whole_steps - at, scanner::max_size);
      const auto report = scan_stretch<Kind>(in.values + at, in.second + at, size);
      if (!report.is_finite()) scan_finite<Kind>(in.values + at, in.second + at, size);
      saw_all &= report.x.finite;
      lowest = least(lowest, report.lowest);
      highest = greatest(highest, report.highest);
    }
    redo(in.values + whole_steps, in.second + whole_steps, in.size - whole_steps);

    // A scan compares values, so it cannot tell which zero it has.
    const auto narrow = [](F value) {
      return static_cast<bits_of<T>>(convert(format_of<T>(), format_of<F>(), to_bits(value)));
    };
    if (saw_all && lowest != 0 && highest != 0) ends_ = {narrow(lowest), narrow(highest)};
  }

  /// Tries the windows of the stretch before, then its own, then deeper ones, and failing all those redoes it.
  /// It adds nothing unless all the values are finite.
  template <scan_kind Kind, class F>
  scan_report<F> scan_stretch(const F* x, const F* y, int size) {
    using scanner = float_scan<T, Kind>;
    scan_report<F> report = scanner::run(x, y, size, guess_, sum_, products_);
    if (const scan_guess own{report.x.top, report.y.top}; !report.loss && scanner::loss(own, report.x, report.y)) {
      guess_ = {own.x_top + 1, own.y_top + 1};
      if (!scanner::loss(guess_, report.x, report.y)) guess_ = own;
      report = scanner::run(x, y, size, guess_, sum_, products_);
    }
    if (report.loss) {
      if (Kind.may_round) rounding_->merge(*report.loss);
      return report;
    }
    if (!report.is_finite()) return report;
    if constexpr (Kind.sum && !scanner::is_deep) {
      constexpr scan_kind deeper{Kind.sum, Kind.products, Kind.paired, Kind.extremes, Kind.may_round, true};
      return scan_stretch<deeper>(x, y, size);
    }
    redo(x, y, size);
    return report;
  }

  /// Tallies the values that are not finite, and scans a copy that has zeros in their place.
  template <scan_kind Kind, class F>
  HWY_NOINLINE void scan_finite(const F* x, const F* y, int size) {
    if constexpr (Kind.sum) tally_nonfinite(x, size, *sum_);
    if constexpr (Kind.products) tally_nonfinite(x, y, size, *products_);
    constexpr int most = float_scan<T, Kind>::max_size;
    F finite[Kind.paired ? 2 : 1][most];
    std::transform(x, x + size, finite[0], [](F value) { return finite_or_zero(value); });
    if constexpr (Kind.paired) std::transform(y, y + size, finite[1], [](F value) { return finite_or_zero(value); });
    scan_stretch<Kind>(finite[0], finite[Kind.paired ? 1 : 0], size);
  }

  template <class F>
  void redo(const F* x, const F* y, int size) {
    for (int at = 0; at < size; at += redo_size) {
      if (sum_ != nullptr) redo_sum(x + at, least(size - at, redo_size), *sum_);
      if (products_ != nullptr) redo_products(x + at, y + at, least(size - at, redo_size), *products_);
    }
  }

  const chunk& chunk_;
  const settings& settings_;
  total<sum_statistic>* sum_;
  total<products_statistic>* products_;
  bool wants_extremes_;
  extremes_tracker<T> extremes_;
  total<counts_statistic>* counts_;
  total<running_product_statistic>* running_product_;
  total<exponentials_statistic>* exponentials_;
  error_bound* rounding_;
  scan_guess guess_;
  std::optional<std::pair<bits_of<T>, bits_of<T>>> ends_;  // Of the block in hand, if its scan found them.
};

void feed_blocks(const chunk& values, const settings& settings, const chunk_totals& totals) {
  visit_encoding(settings.type,
                 [&]<class T>(std::type_identity<T>) { block_feeder<T>(values, settings, totals).run(); });
}

}  // namespace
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
