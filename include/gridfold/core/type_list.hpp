// Lists of types, and a tuple that device code can use.
#pragma once

#include <type_traits>

#include "gridfold/core/config.hpp"

namespace gridfold::detail {

template <class... Ts>
struct type_list {
  template <class T>
  static constexpr bool contains = (std::is_same_v<T, Ts> || ...);

  template <class T>
  static constexpr unsigned index_of = [] {
    unsigned index = 0;
    (void)((std::is_same_v<T, Ts> || (++index, false)) || ...);
    return index;
  }();
};

template <class Other, class T>
struct depending {
  using type = T;
};

/// T, named so that a template which uses it is compiled only once `Other` is known.
template <class Other, class T>
using dependent = typename depending<Other, T>::type;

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

template <class Key, class Value>
struct entry {};

/// An aggregate with a value for each `entry`, which `get<Key>` finds. It nests rather than inherits, because nvcc
/// tests for null in a cast to a base, and then no longer knows which memory the pointer is in.
template <class... Entries>
struct record;

template <class Key, class Value>
struct record<entry<Key, Value>> {
  using first_key = Key;
  Value first;

  GRIDFOLD_INLINE static record of(const Value& value) { return {value}; }
};

template <class Key, class Value, class... Rest>
struct record<entry<Key, Value>, Rest...> {
  using first_key = Key;
  Value first;
  record<Rest...> rest;

  template <class... Others>
  GRIDFOLD_INLINE static record of(const Value& value, const Others&... others) {
    return {value, record<Rest...>::of(others...)};
  }
};

template <class Key, class Record>
GRIDFOLD_INLINE auto& get(Record& members) {
  if constexpr (std::is_same_v<Key, typename Record::first_key>) {
    return members.first;
  } else {
    return detail::get<Key>(members.rest);
  }
}

}  // namespace gridfold::detail
