#include "support/oracle.hpp"

#include <mpfr.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <tuple>

namespace oracle {
namespace {

/// An MPFR number that frees itself.
class real {
 public:
  explicit real(int precision = 160) { mpfr_init2(value_, precision); }
  ~real() { mpfr_clear(value_); }
  real(const real&) = delete;
  real& operator=(const real&) = delete;
  mpfr_ptr operator*() { return value_; }

 private:
  mpfr_t value_;
};

enum class kind : uint8_t { finite, infinite, nan };

/// A finite one is `units` · 2^-scale_of(type).
struct number {
  kind is = kind::finite;
  bool negative = false;
  mpz_class units;
};

int scale_of(const number_type& type) { return type.is_float() ? type.bias() + type.precision - 2 : 0; }

void decode(const number_type& type, uint64_t bits, number& to) {
  to.is = kind::finite;
  to.negative = type.is_signed && (bits & type.sign()) != 0;
  if (!type.is_float()) {
    to.units = type.is_bool() ? uint64_t{bits != 0} : to.negative ? (0 - bits) & type.all_bits() : bits;
  } else {
    const uint64_t unsigned_bits = bits & ~type.sign();
    const uint64_t hidden = uint64_t{1} << (type.precision - 1);
    if (unsigned_bits >= type.infinity()) to.is = unsigned_bits == type.infinity() ? kind::infinite : kind::nan;
    to.units = unsigned_bits < hidden ? unsigned_bits : hidden + unsigned_bits % hidden;
    if (unsigned_bits >= hidden) to.units <<= unsigned_bits / hidden - 1;
  }
  if (to.negative) to.units = -to.units;
}

/// An infinity's units exceed every finite value's, so they order too.
bool is_less(const number& a, const number& b) {
  return a.units == b.units ? a.negative && !b.negative : a.units < b.units;
}

mpq_class scaled(const mpz_class& units, int scale) { return mpq_class(units) >> scale; }

uint64_t nearest_root(const number_type& type, const mpq_class& square) {
  // An inexact root lies strictly between two neighbours of a grid far finer than any float's, as their midpoint does.
  constexpr int fine = 1200;
  const mpq_class enlarged = square << (2UL * fine);
  const mpz_class root = sqrt(mpz_class(enlarged));
  return nearest(type, scaled(2 * root + (mpq_class(root * root) == enlarged ? 0 : 1), fine + 1));
}

answer fit(const number_type& to, const mpz_class& value) {
  if (to.is_float()) return nearest(to, value);
  const mpz_class span = mpz_class(1) << to.bits;
  const mpz_class lowest = to.is_signed ? mpz_class(-span / 2) : 0;
  if (value < lowest || value >= lowest + span) return std::nullopt;
  return mpz_class(value < 0 ? value + span : value).get_ui();
}

void set_real(mpfr_ptr to, const number_type& type, uint64_t bits) {
  number value;
  decode(type, bits, value);
  mpfr_set_z_2exp(to, value.units.get_mpz_t(), -scale_of(type), MPFR_RNDN);
  if (value.is == kind::infinite) mpfr_set_inf(to, 1);
  mpfr_setsign(to, to, value.negative, MPFR_RNDN);
  if (value.is == kind::nan) mpfr_set_nan(to);
}

/// |bits - truth| in ulps of `yardstick`. Special values must match exactly.
double ulps_off(const number_type& type, uint64_t bits, mpfr_ptr truth, mpfr_ptr yardstick) {
  const uint64_t sign = mpfr_signbit(truth) ? type.sign() : 0;
  if (mpfr_nan_p(truth)) return bits == type.nan() ? 0 : INFINITY;
  if (mpfr_zero_p(truth)) return (bits & ~type.sign()) == 0 ? 0 : INFINITY;
  if (mpfr_inf_p(truth) || mpfr_get_exp(truth) > type.bias() + 1)
    return bits == (sign | type.infinity()) ? 0 : INFINITY;
  if ((bits & ~type.sign()) > type.infinity()) return INFINITY;
  // Infinity counts as the value after the greatest.
  real error;
  mpfr_sub_q(*error, truth, value_of(type, bits).get_mpq_t(), MPFR_RNDN);
  mpfr_mul_2si(*error, *error, -std::max<long>(mpfr_get_exp(yardstick) - type.precision, -scale_of(type)), MPFR_RNDN);
  return std::abs(mpfr_get_d(*error, MPFR_RNDN));
}

}  // namespace

const std::vector<number_type>& all_types() {
  static const std::vector<number_type> types = {
      {"float16", 16, 11, true}, {"bfloat16", 16, 8, true}, {"float32", 32, 24, true}, {"float64", 64, 53, true},
      {"bool", 8, 0, false},     {"uint8", 8, 0, false},    {"uint16", 16, 0, false},  {"uint32", 32, 0, false},
      {"uint64", 64, 0, false},  {"int8", 8, 0, true},      {"int16", 16, 0, true},    {"int32", 32, 0, true},
      {"int64", 64, 0, true}};
  return types;
}

const number_type& type_named(const std::string& name) {
  return all_types().at(std::ranges::find(all_types(), name, &number_type::name) - all_types().begin());
}

uint64_t nearest(const number_type& type, const mpq_class& value) {
  const mpfr_exp_t usual_min = mpfr_get_emin();
  const mpfr_exp_t usual_max = mpfr_get_emax();
  real rounded(type.precision);
  int direction = mpfr_set_q(*rounded, value.get_mpq_t(), MPFR_RNDN);
  mpfr_set_emin(1 - scale_of(type));
  mpfr_set_emax(type.bias() + 1);
  direction = mpfr_check_range(*rounded, direction, MPFR_RNDN);
  mpfr_subnormalize(*rounded, direction, MPFR_RNDN);
  mpfr_set_emin(usual_min);
  mpfr_set_emax(usual_max);

  const uint64_t sign = value < 0 ? type.sign() : 0;
  if (mpfr_inf_p(*rounded)) return sign | type.infinity();
  if (mpfr_zero_p(*rounded)) return sign;
  const long binades = std::max<long>(mpfr_get_exp(*rounded) - type.precision + scale_of(type), 0);
  mpfr_mul_2si(*rounded, *rounded, scale_of(type) - binades, MPFR_RNDN);
  mpfr_abs(*rounded, *rounded, MPFR_RNDN);
  return sign | (mpfr_get_ui(*rounded, MPFR_RNDN) + (static_cast<uint64_t>(binades) << (type.precision - 1)));
}

mpq_class value_of(const number_type& type, uint64_t bits) {
  number value;
  decode(type, bits, value);
  return scaled(value.units, scale_of(type));
}

void solution::terms::add(const mpz_class& units, bool negative, bool infinite) {
  if (infinite) (units == 0 ? nan : negative ? negative_infinity : positive_infinity) = true;
  finite += units;
  all_negative_zero &= units == 0 && negative;
}

solution::solution(const problem& given) : type_(given.type), x_(given.x) {
  sum_.scale = scale_of(type_);
  products_.scale = 2 * sum_.scale;
  number x;
  number y;
  number lowest;
  number highest;
  int64_t first_nan = -1;
  for (int64_t i = 0; i < std::ssize(x_); ++i) {
    if (!given.mask.empty() && given.mask[i] == 0) continue;
    decode(type_, x_[i], x);
    decode(type_, given.y.empty() ? x_[i] : given.y[i], y);
    const bool nan = x.is == kind::nan || y.is == kind::nan;
    nans_ += static_cast<int>(nan);
    infinities_ += static_cast<int>(x.is == kind::infinite);
    if (nan && given.skip_nan) continue;
    kept_.push_back(i);
    nonzero_ += static_cast<int>(x.units != 0);
    if (nan) {
      sum_.nan = products_.nan = true;
      if (first_nan < 0) first_nan = i;
      continue;
    }

    if (argmin_ < 0 || is_less(x, lowest)) std::tie(lowest, argmin_) = std::tie(x, i);
    if (argmax_ < 0 || is_less(highest, x)) std::tie(highest, argmax_) = std::tie(x, i);

    const bool infinite = x.is == kind::infinite || y.is == kind::infinite;
    sum_.add(x.units, x.negative, x.is == kind::infinite);
    products_.add(x.units * y.units, x.negative != y.negative, infinite);
  }
  if (first_nan >= 0) argmin_ = argmax_ = first_nan;
}

answer solution::total(const terms& sum, const number_type& to, int64_t divisor) const {
  if (!to.is_float()) return fit(to, sum.finite);
  if (divisor == 0 || sum.nan || (sum.positive_infinity && sum.negative_infinity)) return to.nan();
  if (sum.positive_infinity) return to.infinity();
  if (sum.negative_infinity) return to.sign() | to.infinity();
  if (sum.all_negative_zero && !kept_.empty() && type_.is_float()) return to.sign();
  return nearest(to, scaled(sum.finite, sum.scale) / divisor);
}

answer solution::spread(const number_type& to, double correction, bool root) const {
  const int64_t n = std::ssize(kept_);
  const mpq_class freedom = n - mpq_class(correction);
  if (n == 0 || freedom <= 0 || sum_.nan || infinities_ > 0) return to.nan();
  const mpq_class sum = scaled(sum_.finite, sum_.scale);
  const mpq_class variance = (scaled(products_.finite, products_.scale) - sum * sum / n) / freedom;
  return root ? nearest_root(to, variance) : nearest(to, variance);
}

answer solution::extreme(const number_type& to, int64_t index, bool highest) const {
  if (index < 0 && to.is_float()) return to.nan();
  if (index < 0 && highest) return to.is_signed ? to.sign() : 0;
  if (index < 0) return to.is_bool() ? 1 : to.is_signed ? to.sign() - 1 : to.all_bits();
  number value;
  decode(type_, x_[index], value);
  if (!type_.is_float()) return fit(to, value.units);
  if (value.is == kind::nan) return to.nan();
  return (value.negative ? to.sign() : 0) |
         (value.is == kind::infinite ? to.infinity() : nearest(to, value_of(type_, x_[index])));
}

answer solution::integer_product(const number_type& to) const {
  if (nonzero_ < std::ssize(kept_)) return 0;
  mpz_class product = 1;
  number factor;
  for (const int64_t i : kept_) {
    decode(type_, x_[i], factor);
    product *= factor.units;
    if (mpz_sizeinbase(product.get_mpz_t(), 2) > 80) return std::nullopt;
  }
  return fit(to, product);
}

answer solution::exact(const std::string& op, const number_type& to, double correction) const {
  const int64_t n = std::ssize(kept_);
  if (op == "count") return n;
  if (op == "nans") return nans_;
  if (op == "infs") return infinities_;
  if (op == "sum") return total(sum_, to, 1);
  if (op == "mean") return total(sum_, to, n);
  if (op == "dot") return total(products_, to, 1);
  if (op == "var" || op == "std") return spread(to, correction, op == "std");
  if (op == "norm" && sum_.nan) return to.nan();
  if (op == "norm")
    return infinities_ > 0 ? to.infinity() : nearest_root(to, scaled(products_.finite, products_.scale));
  if (op == "min") return extreme(to, argmin_, false);
  if (op == "max") return extreme(to, argmax_, true);
  if (op == "argmin") return argmin_;
  if (op == "argmax") return argmax_;
  if (op == "prod") return integer_product(to);
  if (op == "any") return nonzero_ > 0;
  if (op == "all") return nonzero_ == n;
  if (op == "count_nonzero") return nonzero_;
  throw std::logic_error("the oracle has no exact answer for " + op);
}

double solution::logsumexp_error(const number_type& to, uint64_t bits) const {
  real peak;
  real truth;
  real term;
  mpfr_set_inf(*peak, -1);
  if (argmax_ >= 0) set_real(*peak, type_, x_[argmax_]);
  if (mpfr_number_p(*peak) == 0) return ulps_off(to, bits, *peak, *peak);

  mpfr_set_zero(*truth, 1);
  for (const int64_t i : kept_) {
    if (i == argmax_) continue;
    set_real(*term, type_, x_[i]);
    mpfr_sub(*term, *term, *peak, MPFR_RNDN);
    if (mpfr_cmp_si(*term, -2000) < 0) continue;
    mpfr_exp(*term, *term, MPFR_RNDN);
    mpfr_add(*truth, *truth, *term, MPFR_RNDN);
  }
  mpfr_log1p(*truth, *truth, MPFR_RNDN);
  mpfr_add(*truth, *truth, *peak, MPFR_RNDN);
  return ulps_off(to, bits, *truth, mpfr_cmpabs(*truth, *peak) > 0 ? *truth : *peak);
}

double solution::prod_error(const number_type& to, uint64_t bits) const {
  const mpfr_exp_t usual_min = mpfr_get_emin();
  const mpfr_exp_t usual_max = mpfr_get_emax();
  mpfr_set_emin(mpfr_get_emin_min());
  mpfr_set_emax(mpfr_get_emax_max());
  real truth;
  real factor;
  mpfr_set_ui(*truth, 1, MPFR_RNDN);
  for (const int64_t i : kept_) {
    set_real(*factor, type_, x_[i]);
    mpfr_mul(*truth, *truth, *factor, MPFR_RNDN);
  }
  const bool sign_is_right = mpfr_nan_p(*truth) || (mpfr_signbit(*truth) != 0) == ((bits & to.sign()) != 0);
  const double error = sign_is_right ? ulps_off(to, bits, *truth, *truth) : INFINITY;
  mpfr_set_emin(usual_min);
  mpfr_set_emax(usual_max);
  return error;
}

}  // namespace oracle
