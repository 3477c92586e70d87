// Turning short runs into the columns of a panel. Highway compiles this once for each instruction set.
#if defined(GRIDFOLD_TRANSPOSE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef GRIDFOLD_TRANSPOSE_INL
#undef GRIDFOLD_TRANSPOSE_INL
#else
#define GRIDFOLD_TRANSPOSE_INL
#endif

#include <hwy/highway.h>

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

/// Four values of four lines.
template <class Word>
HWY_INLINE void transpose_square(const Word* from, int64_t stride, Word* to, int64_t to_stride) {
  using four [[gnu::vector_size(4 * sizeof(Word))]] = Word;
  four in[4];
  for (int i = 0; i < 4; ++i) memcpy(&in[i], from + i * stride, sizeof(four));
  const four pairs[] = {
      __builtin_shufflevector(in[0], in[1], 0, 4, 1, 5), __builtin_shufflevector(in[0], in[1], 2, 6, 3, 7),
      __builtin_shufflevector(in[2], in[3], 0, 4, 1, 5), __builtin_shufflevector(in[2], in[3], 2, 6, 3, 7)};
  for (int i = 0; i < 2; ++i) {
    const four out[] = {__builtin_shufflevector(pairs[i], pairs[i + 2], 0, 1, 4, 5),
                        __builtin_shufflevector(pairs[i], pairs[i + 2], 2, 3, 6, 7)};
    memcpy(to + 2 * i * to_stride, &out[0], sizeof(four));
    memcpy(to + (2 * i + 1) * to_stride, &out[1], sizeof(four));
  }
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
  // A ragged end is covered by a square that overlaps the one before.
  const bool has_squares = lines >= 4 && length >= 4;
  for (int line = 0; has_squares && line < lines; line += 4) {
    const int top = least(line, lines - 4);
    for (int i = 0; i < length; i += 4) {
      const int left = least(i, length - 4);
      transpose_square<Bits>(from + top * stride + left, stride, to + int64_t{left} * lines + top, lines);
    }
  }
  for (int line = 0; !has_squares && line < lines; ++line) {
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
