// A tuple that both g++ and device code can use, for lists of operations and tasks.
#pragma once

#include "gridfold/core/config.hpp"

namespace gridfold::detail {

template <class... Ts>
struct bundle {};

template <class First, class... Rest>
struct bundle<First, Rest...> {
  First first;
  bundle<Rest...> rest;
};

GRIDFOLD_INLINE bundle<> bundle_of() { return {}; }

template <class First, class... Rest>
GRIDFOLD_INLINE bundle<First, Rest...> bundle_of(const First& first, const Rest&... rest) {
  return {first, detail::bundle_of(rest...)};
}

/// `use(earlier..., members...)`.
GRIDFOLD_EITHER_SIDE
template <class Use, class... Members, class... Earlier>
GRIDFOLD_INLINE auto unbundle(const Use& use, const bundle<Members...>& members, const Earlier&... earlier) {
  if constexpr (sizeof...(Members) == 0) {
    return use(earlier...);
  } else {
    return detail::unbundle(use, members.rest, earlier..., members.first);
  }
}

/// One bundle with the members of all.
template <class First, class... Rest>
GRIDFOLD_INLINE auto joined(const First& first, const Rest&... rest) {
  if constexpr (sizeof...(Rest) == 0) {
    return first;
  } else {
    const auto gather = [](const auto&... all) { return detail::bundle_of(all...); };
    const auto append = [&](const auto&... head) { return detail::unbundle(gather, detail::joined(rest...), head...); };
    return detail::unbundle(append, first);
  }
}

}  // namespace gridfold::detail
