// Lists of types, and a tuple that device code can use.
#pragma once

#include <type_traits>

#include "gridfold/core/config.hpp"

namespace gridfold::detail {

template <class... Ts>
struct type_list {
  template <class T>
  static constexpr bool contains = (std::is_same_v<T, Ts> || ...);
};

template <class Done, class... Lists>
struct union_builder {
  using type = Done;
};

template <class Done, class... Lists>
struct union_builder<Done, type_list<>, Lists...> : union_builder<Done, Lists...> {};

template <class... Done, class Next, class... Rest, class... Lists>
struct union_builder<type_list<Done...>, type_list<Next, Rest...>, Lists...>
    : union_builder<
          std::conditional_t<type_list<Done...>::template contains<Next>, type_list<Done...>, type_list<Done..., Next>>,
          type_list<Rest...>, Lists...> {};

/// Every type in the lists, once.
template <class... Lists>
using union_of = typename union_builder<type_list<>, Lists...>::type;

/// A member of a tuple that is found by a type: the tuple derives from one `entry` per key.
template <class Key, class Value>
struct entry {
  Value value;
};

template <class Key, class Value>
GRIDFOLD_INLINE Value& get(entry<Key, Value>& member) {
  return member.value;
}

template <class Key, class Value>
GRIDFOLD_INLINE const Value& get(const entry<Key, Value>& member) {
  return member.value;
}

}  // namespace gridfold::detail
