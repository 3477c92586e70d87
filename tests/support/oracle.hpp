// The right answers, from GMP and MPFR. It shares no code with the library, and reads floats only as bits.
#pragma once

#include <gmpxx.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace oracle {

struct number_type {
  std::string name;
  int bits;
  int precision;  // 0 unless a float.
  bool is_signed;

  bool is_float() const { return precision != 0; }
  bool is_bool() const { return name == "bool"; }
  uint64_t all_bits() const { return ~uint64_t{0} >> (64 - bits); }
  uint64_t sign() const { return uint64_t{1} << (bits - 1); }
  uint64_t infinity() const { return sign() - (uint64_t{1} << precision >> 1); }
  uint64_t nan() const { return infinity() + (uint64_t{1} << precision >> 2); }
  int bias() const { return (1 << (bits - precision - 1)) - 1; }
};

const std::vector<number_type>& all_types();
const number_type& type_named(const std::string& name);

/// The bits of the float nearest to `value`, ties to even.
uint64_t nearest(const number_type& type, const mpq_class& value);

/// Of a finite value.
mpq_class value_of(const number_type& type, uint64_t bits);

struct problem {
  number_type type;
  std::vector<uint64_t> x;
  std::vector<uint64_t> y = {};    // For dot.
  std::vector<uint8_t> mask = {};  // Empty for none.
  bool skip_nan = false;
};

/// A result's bits, or nothing if it is an integer that does not fit.
using answer = std::optional<uint64_t>;

class solution {
 public:
  explicit solution(const problem& given);

  /// For every operation that has one right answer.
  answer exact(const std::string& op, const number_type& to, double correction = 0) const;

  /// How far `bits` is from the true logsumexp, in ulps of the larger of that and the greatest value.
  double logsumexp_error(const number_type& to, uint64_t bits) const;

  /// How far `bits` is from the true product of floats, in ulps.
  double prod_error(const number_type& to, uint64_t bits) const;

 private:
  /// The terms of a sum. `finite` is in units of 2^-scale.
  struct terms {
    mpz_class finite;
    int scale = 0;
    bool nan = false;
    bool positive_infinity = false;
    bool negative_infinity = false;
    bool all_negative_zero = true;

    void add(const mpz_class& units, bool negative, bool infinite);
  };

  answer total(const terms& sum, const number_type& to, int64_t divisor) const;
  answer spread(const number_type& to, double correction, bool root) const;
  answer extreme(const number_type& to, int64_t index, bool highest) const;
  answer integer_product(const number_type& to) const;

  number_type type_;
  std::vector<uint64_t> x_;
  std::vector<int64_t> kept_;
  terms sum_;
  terms products_;
  int64_t nans_ = 0;
  int64_t infinities_ = 0;
  int64_t nonzero_ = 0;
  int64_t argmin_ = -1;
  int64_t argmax_ = -1;
};

}  // namespace oracle
