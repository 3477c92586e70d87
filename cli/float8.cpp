#include "float8.hpp"

#include <bit>

namespace gridfold::cli {
namespace {

constexpr uint16_t nan_bits = 0x7fc0;
constexpr uint16_t infinity_bits = 0x7f80;

template <class BitsOf>
constexpr float8_table table_of(BitsOf bits_of) {
  float8_table table{};
  for (int byte = 0; byte < 256; ++byte) table[byte] = {static_cast<uint16_t>(bits_of(byte))};
  return table;
}

constexpr int sign_of(int byte) { return (byte & 0x80) << 8; }

/// The bfloat16 bits of a byte with a sign, an exponent and a fraction, as if no byte were special.
constexpr int as_finite(int byte, int fraction_bits, int bias) {
  const int exponent = (byte & 0x7f) >> fraction_bits;
  const int unit = 1 << fraction_bits;
  const int fraction = byte % unit;
  const uint64_t steps = exponent == 0 ? fraction : static_cast<uint64_t>(unit + fraction) << (exponent - 1);
  // At most four significant bits over a power of two, so nothing rounds and the float's low half is zero.
  const float magnitude = static_cast<float>(steps) / static_cast<float>(unit << (bias - 1));
  return sign_of(byte) | std::bit_cast<int32_t>(magnitude) >> 16;
}

}  // namespace

// No infinity, and NaN only where all seven bits are set.
constexpr float8_table float8_e4m3fn =
    table_of([](int byte) { return (byte & 0x7f) == 0x7f ? nan_bits : as_finite(byte, 3, 7); });

// As in IEEE 754.
constexpr float8_table float8_e5m2 = table_of([](int byte) {
  if ((byte & 0x7f) == 0x7c) return sign_of(byte) | infinity_bits;
  return (byte & 0x7f) > 0x7c ? nan_bits : as_finite(byte, 2, 15);
});

// No infinity, and NaN in the place of -0.
constexpr float8_table float8_e4m3fnuz =
    table_of([](int byte) { return byte == 0x80 ? nan_bits : as_finite(byte, 3, 8); });
constexpr float8_table float8_e5m2fnuz =
    table_of([](int byte) { return byte == 0x80 ? nan_bits : as_finite(byte, 2, 16); });

// 2^(byte - 127), which for 0 is a subnormal bfloat16.
constexpr float8_table float8_e8m0fnu = table_of([](int byte) {
  return byte == 0xff ? nan_bits : byte == 0 ? 0x40 : byte << 7;
});

}  // namespace gridfold::cli
