// Rounding a double to 16 bits, wherever the answer changes.
#include "gridfold/exact/round.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "support/oracle.hpp"

namespace {

template <class R>
void check_every_boundary(const oracle::number_type& type) {
  using gridfold::detail::nearest_bits;
  for (uint64_t bits = 0; bits < type.infinity(); ++bits) {
    const double value = oracle::value_of(type, bits).get_d();
    const double next =
        bits + 1 < type.infinity() ? oracle::value_of(type, bits + 1).get_d() : std::ldexp(2, type.bias());
    const double tie = (value + next) / 2;
    for (const double near :
         {value, std::nextafter(value, next), std::nextafter(tie, 0), tie, std::nextafter(tie, next), next}) {
      const uint64_t expected = oracle::nearest(type, near);
      ASSERT_EQ(nearest_bits<R>(near), expected) << near;
      ASSERT_EQ(nearest_bits<R>(-near), expected | type.sign()) << near;
    }
  }
  EXPECT_EQ(nearest_bits<R>(0x1p1023), type.infinity());
  EXPECT_EQ(nearest_bits<R>(-HUGE_VAL), type.infinity() | type.sign());
  EXPECT_EQ(nearest_bits<R>(NAN), type.nan());
}

TEST(nearest_bits, float16) { check_every_boundary<gridfold::float16>(oracle::type_named("float16")); }
TEST(nearest_bits, bfloat16) { check_every_boundary<gridfold::bfloat16>(oracle::type_named("bfloat16")); }

}  // namespace
