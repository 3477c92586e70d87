// A user's operator.
#pragma once

#include <functional>

#include "gridfold/ops/operation.hpp"
#include "gridfold/statistics/fold.hpp"

namespace gridfold {

/// Plain, rounded addition: an operator for `fold`, and by itself short for `fold(plus{}, T{})`.
struct plus {
  template <class T>
  GRIDFOLD_INLINE T operator()(const T& a, const T& b) const {
    return static_cast<T>(a + b);
  }
};

namespace detail {

template <class Operator>
struct declared_commutative {
  Operator combine;
};

template <class Operator, class Value, bool Commutative>
struct fold_operation : fold_statistic<Operator, Value, Commutative> {
  using statistic = fold_statistic<Operator, Value, Commutative>;
  template <class T>
  using statistics = type_list<statistic>;

  template <class T, class Totals>
  GRIDFOLD_INLINE void finish(const Totals& totals, const settings& /*settings*/, result_writer out) const {
    memcpy(static_cast<void*>(static_cast<Value*>(out.to.address)), &get<statistic>(totals), sizeof(Value));
  }
};

/// The standard library's arithmetic functors cannot be called from device code, so each has a stand-in.
template <class Operator>
struct known_operator {};

#define GRIDFOLD_STAND_IN(functor, symbol)                       \
  template <class Argument>                                      \
  struct known_operator<std::functor<Argument>> {                \
    template <class T>                                           \
    GRIDFOLD_INLINE T operator()(const T& a, const T& b) const { \
      return static_cast<T>(a symbol b);                         \
    }                                                            \
  };
GRIDFOLD_STAND_IN(plus, +)
GRIDFOLD_STAND_IN(multiplies, *)
GRIDFOLD_STAND_IN(bit_and, &)
GRIDFOLD_STAND_IN(bit_or, |)
GRIDFOLD_STAND_IN(bit_xor, ^)
GRIDFOLD_STAND_IN(logical_and, &&)
GRIDFOLD_STAND_IN(logical_or, ||)
#undef GRIDFOLD_STAND_IN

/// Operators that are known to be addition.
template <class Operator>
inline constexpr bool adds = std::same_as<Operator, plus>;
template <class Argument>
inline constexpr bool adds<known_operator<std::plus<Argument>>> = true;

/// Operators that commute on numbers. On a user's type, a matrix say, they may not.
template <class Operator>
inline constexpr bool commutes_on_numbers = std::same_as<Operator, plus>;

}  // namespace detail

/// Declares that an operator's operands may be swapped, which lets the GPU read in the fastest order.
template <class Operator>
GRIDFOLD_INLINE auto commutative(Operator combine) {
  return detail::declared_commutative<Operator>{combine};
}

/// Combines the values, converted to the identity's type, with an associative operator. They meet in element order
/// unless the operator is `commutative`. The identity must change no value on either side: it is used many times.
template <class Operator, class Value>
GRIDFOLD_INLINE auto fold(Operator combine, Value identity) {
  using namespace detail;
  static_assert(std::is_trivially_copyable_v<Value>, "gridfold: a fold's type must be trivially copyable");
  if constexpr (std::is_invocable_v<known_operator<Operator>, Value, Value>) {
    return fold_operation<known_operator<Operator>, Value, element<Value>>{{{}, identity}};
  } else {
    return fold_operation<Operator, Value, element<Value> && commutes_on_numbers<Operator>>{{combine, identity}};
  }
}

template <class Operator, class Value>
GRIDFOLD_INLINE auto fold(detail::declared_commutative<Operator> declared, Value identity) {
  const auto plain = fold(declared.combine, identity);
  return detail::fold_operation<decltype(plain.combine), Value, true>{{plain.combine, identity}};
}

}  // namespace gridfold
