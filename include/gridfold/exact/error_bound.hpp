// How far a sum and a sum of products may be from the truth, and the two ends that this leaves each.
#pragma once

#include "gridfold/exact/leading.hpp"

namespace gridfold::detail {

/// Each term of the sum is off by at most 2^sum_exponent, and each product by 2^products_exponent.
struct error_bound {
  static constexpr int none = INT32_MIN;

  int sum_exponent = none;
  int products_exponent = none;

  bool is_exact() const { return sum_exponent == none && products_exponent == none; }

  void merge(error_bound other) {
    sum_exponent = greatest(sum_exponent, other.sum_exponent);
    products_exponent = greatest(products_exponent, other.products_exponent);
  }

  /// Moves the sum of n terms to its upper (`side` is 1) or lower (-1) end.
  template <class Sum>
  void move_sum(Sum& sum, int64_t n, int side) const {
    if (sum_exponent == none) return;
    move(sum, side * n, sum_exponent);
    sum.settle();
  }

  /// The same for the products. `sum` is that of the factors of squares, not yet moved, or else empty.
  ///
  /// A variance takes S²/n from them, and both the error in S and its move, of e = n 2^sum_exponent each, change that
  /// by up to (2 |S| e + e²) / n. They move that much further, so that the ends' variances enclose the true one.
  template <class Products>
  void move_products(Products& products, long_view sum, int64_t n, int side) const {
    if (products_exponent != none) move(products, side * n, products_exponent);
    if (sum_exponent != none) {
      move(products, side * n, 2 * sum_exponent + 1);
      const unrounded size = leading<5>::of(sum).value();
      if (size.mantissa != 0) move(products, side, size.exponent + 64 + sum_exponent + 2);
    }
    products.settle();
  }

 private:
  template <class Sum>
  static void move(Sum& sum, int64_t amount, int exponent) {
    sum.add({amount, greatest(exponent, Sum::lowest + 1)});
  }
};

}  // namespace gridfold::detail
