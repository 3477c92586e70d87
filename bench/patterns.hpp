// The benchmark's values, for host and device.
#pragma once

#include <cmath>
#include <numbers>
#include <string>

#include "gridfold/exact/round.hpp"

namespace bench {

enum class pattern : uint8_t {
  normal,      ///< Standard normal; for integers, uniform on 200 values.
  near_one,    ///< For products: within 0.1% of 1, or for integers ±1.
  wide,        ///< Normal, scaled by up to 60 binades.
  cancelling,  ///< Any finite bits, each followed half the array later by its negative.
  sorted,
  all_nan,
  some_nan,   ///< One in a hundred.
  undecided,  ///< Each eight are pairs over 200 binades that cancel, so that no enclosure settles their sum.
  offset,     ///< Normal about 10^4.
};

inline std::string name_of(pattern kind) {
  const char* const names[] = {"normal",  "near 1", "60 binades", "cancelling", "sorted",
                               "all NaN", "1% NaN", "undecided",  "offset"};
  return names[static_cast<int>(kind)];
}

/// SplitMix64's output for a counter.
GRIDFOLD_INLINE uint64_t scramble(uint64_t counter) {
  uint64_t z = (counter + 1) * 0x9e3779b97f4a7c15;
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
  z = (z ^ z >> 27) * 0x94d049bb133111eb;
  return z ^ z >> 31;
}

GRIDFOLD_INLINE uint64_t float_at(gridfold::detail::float_format format, pattern kind, size_t i, size_t size) {
  using namespace gridfold::detail;
  const uint64_t random = scramble(i);
  const auto uniform = [](uint64_t bits) { return (static_cast<double>(bits >> 11) + 0.5) * 0x1p-53; };
  double value = sqrt(-2 * log(uniform(random))) * cos(2 * std::numbers::pi * uniform(scramble(random)));
  switch (kind) {
    case pattern::normal: break;
    case pattern::near_one: value = exp2(value * 0x1p-12); break;
    case pattern::wide: value = ldexp(value, static_cast<int>(random % 60) - 45); break;
    case pattern::cancelling:
      return scramble(i % (size / 2)) % format.infinity() | ((i < size / 2) == (i % 2 == 0) ? format.sign_bit() : 0);
    case pattern::sorted:
      value = log((static_cast<double>(i) + 0.5) / (static_cast<double>(size - i) - 0.5)) / 2;
      break;
    case pattern::all_nan: return format.quiet_nan();
    case pattern::some_nan: value = random % 100 == 0 ? NAN : value; break;
    case pattern::undecided: {
      const uint64_t pair = scramble(i / 8 * 4 + i % 4);
      const int exponents[] = {100, 30, -30, -100};
      value = ldexp(1 + static_cast<double>(pair >> 12) * 0x1p-52, exponents[i % 4] + static_cast<int>(pair % 8)) *
              (i % 8 < 4 ? 1 : -1);
      break;
    }
    case pattern::offset: value += 1e4; break;
  }
  return convert(format, format_of<double>(), to_bits(value));
}

/// Of `size` values, the bits of one.
GRIDFOLD_INLINE uint64_t value_at(gridfold::dtype type, pattern kind, size_t i, size_t size) {
  if (is_float(type)) return float_at(gridfold::detail::format_of(type), kind, i, size);
  const uint64_t random = scramble(i);
  if (kind == pattern::near_one) return is_signed_integer(type) && random % 2 == 0 ? ~uint64_t{0} : 1;
  return type == gridfold::dtype::boolean ? random % 2 : random % 200 - (is_signed_integer(type) ? 100 : 0);
}

}  // namespace bench
