// Turning short runs into the columns of a panel. Highway compiles this once for each instruction set.
#if defined(GRIDFOLD_TRANSPOSE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef GRIDFOLD_TRANSPOSE_INL
#undef GRIDFOLD_TRANSPOSE_INL
#else
#define GRIDFOLD_TRANSPOSE_INL
#endif

#include <hwy/highway.h>

#include <utility>

#include "gridfold/core/bits.hpp"

HWY_BEFORE_NAMESPACE();
namespace gridfold::detail::HWY_NAMESPACE {

/// Adjacent runs of a known length, which the compiler turns with permutations.
template <int Length, class Word>
HWY_INLINE void transpose_dense(const Word* HWY_RESTRICT from, int lines, Word* HWY_RESTRICT to) {
  for (int line = 0; line < lines; ++line) {
#pragma GCC ivdep
#pragma GCC unroll 4
    for (int i = 0; i < Length; ++i) to[i * lines + line] = from[line * Length + i];
  }
}

/// `Side` values of as many lines. Each round shuffles the first half of the lines into the second, like cards.
template <class Word, int Side, int... I>
HWY_INLINE void transpose_square(const Word* from, int64_t stride, Word* to, int64_t to_stride,
                                 std::integer_sequence<int, I...> /*places*/) {
  using line [[gnu::vector_size(Side * sizeof(Word))]] = Word;
  line lines[Side];
  (memcpy(&lines[I], from + I * stride, sizeof(line)), ...);
#pragma GCC unroll 4
  for (int round = 1; round < Side; round *= 2) {
    line next[Side];
#pragma GCC unroll 8
    for (int i = 0; i < Side / 2; ++i) {
      next[2 * i] = __builtin_shufflevector(lines[i], lines[i + Side / 2], (I / 2 + I % 2 * Side)...);
      next[2 * i + 1] = __builtin_shufflevector(lines[i], lines[i + Side / 2], (Side / 2 + I / 2 + I % 2 * Side)...);
    }
    ((lines[I] = next[I]), ...);
  }
  (memcpy(to + I * to_stride, &lines[I], sizeof(line)), ...);
}

/// By the largest squares that fit. A ragged end is covered by a square that overlaps the one before.
template <int Side, class Word>
HWY_INLINE bool try_squares(const Word* from, int64_t stride, int lines, int length, Word* to) {
  if (lines < Side || length < Side) {
    if constexpr (Side > 4) return try_squares<Side / 2>(from, stride, lines, length, to);
    return false;
  }
  for (int line = 0; line < lines; line += Side) {
    const int top = least(line, lines - Side);
    for (int i = 0; i < length; i += Side) {
      const int left = least(i, length - Side);
      transpose_square<Word, Side>(from + top * stride + left, stride, to + int64_t{left} * lines + top, lines,
                                   std::make_integer_sequence<int, Side>{});
    }
  }
  return true;
}

template <class Bits>
void transpose_words(const void* source, int64_t stride, int lines, int length, void* target) {
  using word [[gnu::may_alias]] = Bits;
  const auto* from = static_cast<const word*>(source);
  auto* to = static_cast<word*>(target);
  if (stride == length && length >= 2 && length <= 4) {
    return length == 2   ? transpose_dense<2>(from, lines, to)
           : length == 3 ? transpose_dense<3>(from, lines, to)
                         : transpose_dense<4>(from, lines, to);
  }
  if (try_squares<greatest<int>(16 / sizeof(Bits), 4), Bits>(from, stride, lines, length, to)) return;
  for (int line = 0; line < lines; ++line) {
    for (int i = 0; i < length; ++i) to[i * lines + line] = from[line * stride + i];
  }
}

inline void transpose(int value_bytes, const void* from, int64_t stride, int lines, int length, void* to) {
  switch (value_bytes) {
    case 1: return transpose_words<uint8_t>(from, stride, lines, length, to);
    case 2: return transpose_words<uint16_t>(from, stride, lines, length, to);
    case 4: return transpose_words<uint32_t>(from, stride, lines, length, to);
    default: return transpose_words<uint64_t>(from, stride, lines, length, to);
  }
}

}  // namespace gridfold::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
