// From a panel's sums to results, by the operations' own estimates. Highway compiles this once for each instruction
// set.
#if defined(GRIDFOLD_PANEL_RESULTS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef GRIDFOLD_PANEL_RESULTS_INL
#undef GRIDFOLD_PANEL_RESULTS_INL
#else
#define GRIDFOLD_PANEL_RESULTS_INL
#endif

#include <hwy/highway.h>

#include "cpu/panel_sums-inl.hpp"
#include "families.hpp"

HWY_BEFORE_NAMESPACE();
namespace gridfold::detail::HWY_NAMESPACE {

/// An estimate for each column.
struct estimates {
  panel_totals::column<double> head;
  panel_totals::column<double> tail;
  panel_totals::column<double> doubt;

  HWY_INLINE estimate operator[](int c) const { return {head[c], tail[c], doubt[c]}; }

  HWY_INLINE void store(int c, estimate value) { running_total{value}.store(*this, c); }
};

/// T is double if the sums may be near underflow, and otherwise float.
template <class T, bool Wide, class Operation>
HWY_NOINLINE void estimate_columns(const panel_totals& HWY_RESTRICT totals, int width, Operation op,
                                   estimates& HWY_RESTRICT into) {
  using sums = record<entry<sum_statistic<T>, estimate>, entry<products_statistic<T>, estimate>>;
  for (int c = 0; c < width; ++c) {
    const double n = totals.numbers[c];
    const sums both{running_total::in(totals.sum, c), {running_total::in(totals.products, c)}};
    const estimate result = op.template estimate<T>(both, n, Wide);
    into.store(c, {result.head, result.tail, n == 0 ? unknown() : result.doubt});
  }
}

/// Apart from the variance, since one loop of both is more than the compiler will vectorise.
template <class T>
HWY_NOINLINE void take_roots(estimates& HWY_RESTRICT found, int width) {
  for (int c = 0; c < width; ++c) found.store(c, estimating<T>::square_root(found[c]));
}

template <class R>
HWY_NOINLINE bool round_columns(const estimates& HWY_RESTRICT found, int width, bits_of<R>* HWY_RESTRICT to,
                                uint8_t* HWY_RESTRICT in_doubt) {
  using flag = unsigned_of_size<greatest<size_t>(sizeof(R), 4)>;
  flag failed[panel_totals::max_width];
  flag any = 0;
  constexpr int per_line = 64 / sizeof(R);
  for (int c = 0; c < width; c += per_line) {
    __builtin_prefetch(to + width + c, 1);  // The next panel's, as a rule.
  }
  for (int c = 0; c < width; ++c) {
    bits_of<R> bits = 0;
    failed[c] = try_round<R>(found[c], bits) ? 0 : 1;
    to[c] = bits;
    any |= failed[c];
  }
  for (int c = 0; any != 0 && c < width; ++c) in_doubt[c] |= failed[c];
  return any != 0;
}

/// The usual types of an integer result, without a branch for each.
inline bool put_words(const estimates& HWY_RESTRICT found, int width, bool is_signed, int64_t* HWY_RESTRICT to,
                      uint8_t* HWY_RESTRICT in_doubt) {
  uint8_t any = 0;
  for (int c = 0; c < width; ++c) {
    int64_t sum = 0;
    const bool is_known = result_writer{{&sum, dtype::int64}, nullptr}.try_put(found[c]);
    const bool fits = is_known & (is_signed | (sum >= 0));
    to[c] = sum;
    in_doubt[c] |= fits ? 0 : 1;
    any |= fits ? 0 : 1;
  }
  return any != 0;
}

/// A result that does not fit is left in doubt, for the exact path to report.
inline bool put_integers(const estimates& found, int width, output to, uint8_t* in_doubt) {
  bool any = false;
  for (int c = 0; c < width; ++c) {
    status faults;
    const result_writer out{{static_cast<char*>(to.address) + int64_t{c} * size_of(to.type), to.type}, &faults};
    if (!out.try_put(found[c]) || faults.seen != fault::none) any = (in_doubt[c] = 1) != 0;
  }
  return any;
}

inline bool decide_panel(const panel_totals& totals, int width, operation id, double correction, dtype from, output to,
                         uint8_t* in_doubt) {
  estimates found;
  const bool is_wide = from == dtype::float64 || to.type == dtype::float64;
  const bool is_root = id == operation::stddev;
  for_each_type(type_list<sum, mean, var, norm, dot, infs>{}, [&]<class Operation>(Operation) {
    if (Operation::id != (is_root ? operation::var : id)) return;
    const Operation op = task_of<Operation>({id, to, correction}).op;
    is_wide ? estimate_columns<double, true>(totals, width, op, found)
            : estimate_columns<float, false>(totals, width, op, found);
  });
  if (is_root) is_wide ? take_roots<double>(found, width) : take_roots<float>(found, width);
  switch (to.type) {
    case dtype::float16: return round_columns<float16>(found, width, static_cast<uint16_t*>(to.address), in_doubt);
    case dtype::bfloat16: return round_columns<bfloat16>(found, width, static_cast<uint16_t*>(to.address), in_doubt);
    case dtype::float32: return round_columns<float>(found, width, static_cast<uint32_t*>(to.address), in_doubt);
    case dtype::float64: return round_columns<double>(found, width, static_cast<uint64_t*>(to.address), in_doubt);
    case dtype::int64:
    case dtype::uint64:
      return put_words(found, width, to.type == dtype::int64, static_cast<int64_t*>(to.address), in_doubt);
    default: return put_integers(found, width, to, in_doubt);
  }
}

inline bool decide_logsumexp(const panel_totals& totals, int c, const settings& settings, output to) {
  bool decided = false;
  visit_encoding(settings.type, [&]<class T>(std::type_identity<T>) {
    using extremes = extremes_statistic<T>;
    using key = typename extremes::key;
    using summary = record<entry<extremes, typename extremes::total>, entry<exponentials_statistic<T>, enclosed>>;
    const auto [head, tail, doubt] = estimate{running_total::in(totals.exponentials, c)};
    const summary both{
        {0, 0, totals.nan_row[c], static_cast<key>(totals.lowest[c]), static_cast<key>(totals.highest[c])},
        {widened({head, tail, tail}, 2 * doubt)}};
    decided = logsumexp{}.decide<T>(both, settings, {to, nullptr});
  });
  return decided;
}

}  // namespace gridfold::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
