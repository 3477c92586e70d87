// What an operation is, and how it delivers a result.
//
// An operation is a struct with
//   id, name, yields     which it is, and what kind of result it has
//   statistics<T>        the statistics that it needs for elements of encoding T
//   finish<T>(totals, settings, out)    which turns their totals into the result
// and, if an integer result can overflow, `bound(largest, n)`: its greatest magnitude for n values up to `largest`.
// `needs_values` makes an empty array an error, and `needs_digits` asks for long sums that have been settled.
//
// One that `is_on_sums` also has `estimate<T>(sums, n, is_wide)`, which works out the result from enclosures of
// the sums of n finite terms, to 100 bits if `is_wide`. `needs_count` says that it uses n. It may also have a
// cheaper `rough_estimate<T>(sums, n)`, which is tried first for narrow floats.
#pragma once

#include "gridfold/core/error.hpp"
#include "gridfold/core/type_list.hpp"
#include "gridfold/exact/estimate.hpp"
#include "gridfold/exact/leading.hpp"
#include "gridfold/statistics/batch.hpp"

namespace gridfold {

/// The built-in operations as run-time values. `count`, `nans` and `infs` are describe's.
enum class operation : uint8_t {
  count,
  nans,
  infs,
  sum,
  mean,
  var,
  stddev,
  norm,
  dot,
  min,
  max,
  argmin,
  argmax,
  prod,
  any,
  all,
  count_nonzero,
  logsumexp,
};

/// For a set of operations.
GRIDFOLD_INLINE constexpr uint32_t bit_of(operation op) { return 1U << static_cast<int>(op); }

/// Where one result goes, and the type to round it to.
struct output {
  void* address = nullptr;
  dtype type = dtype::other;
  bool allow_empty = false;  ///< Lets min, max, argmin and argmax take an empty array, as a group emptied by skipping.
  int32_t stride = 0;        ///< In bytes, from one group's result to the next; or 0 if they are adjacent.
};

namespace detail {

/// describe's counts are true of a group with no values too.
constexpr bool takes_if_empty(operation op) { return op > operation::infs; }

enum class result_kind : uint8_t {
  total,    // A float's own type, or 64-bit integers.
  real,     // A float's own type, or double.
  element,  // The element type.
  index,    // int64, as are counts.
  truth,
};

template <result_kind Kind, class T>
using default_result = std::conditional_t<
    Kind == result_kind::index, int64_t,
    std::conditional_t<
        Kind == result_kind::truth, bool,
        std::conditional_t<Kind == result_kind::element || float_element<T>, T,
                           std::conditional_t<Kind == result_kind::real, double,
                                              std::conditional_t<std::is_unsigned_v<T> && !std::same_as<T, bool>,
                                                                 uint64_t, int64_t>>>>>;

/// The greatest value of an integer type or bool.
GRIDFOLD_INLINE constexpr uint64_t highest_of(dtype type) {
  return type == dtype::boolean ? 1 : low_bits(8 * size_of(type) - (is_signed_integer(type) ? 1 : 0));
}

/// How `finish` answers.
struct result_writer {
  output to;
  status* faults;

  GRIDFOLD_INLINE bool wants_float() const { return is_float(to.type); }
  GRIDFOLD_INLINE float_format format() const { return format_of(to.type); }

  GRIDFOLD_INLINE void put_bits(uint64_t bits) const {
    // Not a switch, whose jump table would miss the GPU's constant cache on every launch.
    const int bytes = size_of(to.type);
    if ((bytes & 1) != 0) store(static_cast<uint8_t>(bits));
    if ((bytes & 2) != 0) store(static_cast<uint16_t>(bits));
    if ((bytes & 4) != 0) store(static_cast<uint32_t>(bits));
    if ((bytes & 8) != 0) store(bits);
  }

  GRIDFOLD_INLINE void put_index(int64_t index) const { store(index); }
  GRIDFOLD_INLINE void put_rounded(unrounded value) const { put_bits(round_to(format(), value)); }
  GRIDFOLD_INLINE void put_nan() const { put_bits(format().quiet_nan()); }
  GRIDFOLD_INLINE void put_infinity(bool negative) const {
    put_bits(format().infinity() | (negative ? format().sign_bit() : 0));
  }

  /// Rounds it for a float type. If it does not fit an integer type, that is a fault.
  GRIDFOLD_INLINE void put_integer(uint64_t magnitude, bool negative, uint64_t when_faulted) const {
    if (wants_float()) return put_rounded({magnitude, 0, negative, false});
    const uint64_t highest = highest_of(to.type);
    const uint64_t limit = !negative ? highest : is_signed_integer(to.type) ? highest + 1 : 0;
    if (magnitude > limit) return put_overflow(when_faulted);
    put_bits(negative ? -magnitude : magnitude);
  }

  GRIDFOLD_INLINE bool is_wide() const { return to.type == dtype::float64; }

  /// False if the estimate leaves the result in doubt. For an integer type, its parts must be whole numbers.
  GRIDFOLD_INLINE bool try_put(estimate value) const {
    if (to.type == dtype::float32) return try_put_float<float>(value);
    if (to.type == dtype::float64) return try_put_float<double>(value);
    if (wants_float()) {
      return to.type == dtype::float16 ? try_put_float<float16>(value) : try_put_float<bfloat16>(value);
    }
    const bool fits = value.doubt == 0 && magnitude_of(value.head) < 0x1p61 && magnitude_of(value.tail) < 0x1p61;
    if (!fits) return false;
    put_signed(static_cast<int64_t>(value.head) + static_cast<int64_t>(value.tail));
    return true;
  }

  GRIDFOLD_INLINE void put_signed(int64_t sum) const {
    if (to.type == dtype::int64) return put_bits(sum);
    put_integer(sum < 0 ? -sum : sum, sum < 0, 0);
  }

  GRIDFOLD_INLINE void put_overflow(uint64_t in_its_place) const {
    faults->seen = fault::overflow;
    put_bits(in_its_place);
  }

  /// For bits of the very size of the result.
  template <class Bits>
  GRIDFOLD_INLINE void store(Bits bits) const {
#ifdef __CUDA_ARCH__
    *static_cast<Bits*>(to.address) = bits;  // One store, where memcpy would write bytes.
#else
    memcpy(to.address, &bits, sizeof bits);
#endif
  }

 private:
  template <class R>
  GRIDFOLD_INLINE bool try_put_float(estimate value) const {
    bits_of<R> bits = 0;
    const bool decided = try_round<R>(value, bits);
    store(bits);
    return decided;
  }
};

/// Whether an operation rests on exact sums.
template <class Operation>
concept on_sums = Operation::is_on_sums;

/// Gives `finish`'s result from enclosures of the sums, or returns false.
template <class T, on_sums Operation, class Sums>
GRIDFOLD_INLINE bool decide(const Operation& op, const Sums& sums, double n, result_writer out) {
  if constexpr (float_element<T> && sizeof(T) < 8 && requires { op.template rough_estimate<T>(sums, n); }) {
    if (!out.is_wide() && out.try_put(op.template rough_estimate<T>(sums, n))) return true;
  }
  return out.try_put(op.template estimate<T>(sums, n, out.is_wide()));
}

}  // namespace detail
}  // namespace gridfold
