// any, all and count_nonzero.
#pragma once

#include "gridfold/ops/operation.hpp"
#include "gridfold/statistics/counts.hpp"

namespace gridfold {
namespace detail {

template <operation Id>
struct from_counts {
  static constexpr operation id = Id;
  static constexpr const char* name = Id == operation::any ? "any" : Id == operation::all ? "all" : "count_nonzero";
  static constexpr auto yields = Id == operation::count_nonzero ? result_kind::index : result_kind::truth;
  template <class T>
  using statistics = type_list<counts_statistic<T>>;

  template <class T, class Totals>
  GRIDFOLD_INLINE void finish(const Totals& totals, const settings& /*settings*/, result_writer out) const {
    const auto& total = get<counts_statistic<T>>(totals);
    if (Id == operation::count_nonzero) return out.put_bits(total.nonzero);
    out.put_bits(Id == operation::any ? total.nonzero != 0 : total.nonzero == total.values);
  }
};

}  // namespace detail

using any = detail::from_counts<operation::any>;
using all = detail::from_counts<operation::all>;
using count_nonzero = detail::from_counts<operation::count_nonzero>;

}  // namespace gridfold
