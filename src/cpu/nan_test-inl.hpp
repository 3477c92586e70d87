// A test for NaN in a value's own width, which is what lets narrow loops vectorise well.
#if defined(GRIDFOLD_NAN_TEST_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef GRIDFOLD_NAN_TEST_INL
#undef GRIDFOLD_NAN_TEST_INL
#else
#define GRIDFOLD_NAN_TEST_INL
#endif

#include <hwy/highway.h>

#include "gridfold/core/float_format.hpp"

HWY_BEFORE_NAMESPACE();
namespace gridfold::detail::HWY_NAMESPACE {

template <class T>
HWY_INLINE bool holds_nan(bits_of<T> bits) {
  if constexpr (float_element<T>) {
    return static_cast<bits_of<T>>(bits << 1) > static_cast<bits_of<T>>(format_of<T>().infinity() << 1);
  } else {
    return false;
  }
}

}  // namespace gridfold::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
