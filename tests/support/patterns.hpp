// Seeded test data, as bits.
#pragma once

#include <random>

#include "support/oracle.hpp"

namespace support {

enum class pattern : uint8_t {
  normal,      // Floats: a bell curve. Integers: small.
  any_bits,    // Every finite value equally likely.
  band,        // A random band of exponents, as wide as the fast paths' limits and a little more.
  ties,        // Sums at, and just beside, the middle between two floats.
  cancelling,  // Pairs over the whole range, and a few small values.
  tiny,        // Subnormals. Integers: 0 and ±1.
  huge,        // Near the type's limits.
  offset,      // A few neighbouring values, far from zero.
  special,     // With NaNs, infinities and zeros among them. Integers: ±1 and a few others.
  nans,        // With NaNs only; sometimes all.
  zeros,       // Of either sign; sometimes all of one.
  sorted,
  outlier,  // One value far from the rest.
};
inline constexpr int pattern_count = 13;

std::vector<uint64_t> generate(const oracle::number_type& type, pattern kind, int64_t size, std::mt19937_64& random);

/// GRIDFOLD_SEED chooses other data.
uint64_t first_seed();

/// The bits of the nearest value of a float type.
uint64_t bits_near(const oracle::number_type& type, double value);

}  // namespace support
