// Library calls under the rounding modes and flushing that a caller might have set.
#pragma once

#include <gtest/gtest.h>

#include <array>
#include <atomic>
#include <cfenv>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace support {

/// Each scope has the next of the four rounding modes, and every other round of them flushes subnormals. The code
/// within must leave the modes as it found them.
class next_float_modes {
 public:
  next_float_modes() {
    static std::atomic<unsigned> scopes = 0;
    const unsigned turn = scopes++;
    std::fegetenv(&usual_);
    std::fesetround(std::array{FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO, FE_TONEAREST}[turn % 4]);
#ifdef __x86_64__
    if (turn / 4 % 2 == 0) _mm_setcsr(_mm_getcsr() | flush_bits);
#endif
    chosen_ = current();
  }

  ~next_float_modes() {
    const unsigned after = current();
    std::fesetenv(&usual_);
    EXPECT_EQ(after, chosen_);
  }

  next_float_modes(const next_float_modes&) = delete;
  next_float_modes& operator=(const next_float_modes&) = delete;

 private:
#ifdef __x86_64__
  static constexpr unsigned flush_bits = _MM_FLUSH_ZERO_ON | 0x40;  // And subnormal inputs count as zero.
  static unsigned current() { return _mm_getcsr() & (flush_bits | _MM_ROUND_MASK); }
#else
  static unsigned current() { return std::fegetround(); }
#endif

  std::fenv_t usual_{};
  unsigned chosen_;
};

}  // namespace support
