// Holding any way of running the built-in operations to the oracle.
#pragma once

#include <functional>
#include <random>

#include "gridfold/dynamic.hpp"
#include "support/memory.hpp"
#include "support/oracle.hpp"

namespace support {

struct backend {
  std::string name;
  bool on_gpu;

  /// Blocks, with outputs on the host, and throws faults.
  std::function<void(const gridfold::dynamic::array&, std::span<const gridfold::dynamic::request>)> reduce;

  bool floats_only = false;
};

/// Each test program that links the contract's tests defines this.
std::vector<backend> backends();

/// The library on the CPU, with its best instruction set.
backend best_cpu();

gridfold::dtype dtype_of(const oracle::number_type& type);

/// A problem's arrays, where a back end can read them, each `skew` elements (for the second, twice that) off alignment.
class placed_problem {
 public:
  placed_problem(backend where, const oracle::problem& given, int skew = 0);

  struct question {
    std::string op;
    oracle::number_type to;
    double correction = 0;
  };

  /// From one call. Nothing if it threw an overflow.
  std::optional<std::vector<uint64_t>> ask(const std::vector<question>& questions) const;
  oracle::answer ask(const std::string& op, const std::string& to, double correction = 0) const;

 private:
  backend backend_;
  std::vector<std::shared_ptr<void>> memory_;
  gridfold::dynamic::array array_{};
};

gridfold::operation operation_named(const std::string& name);

/// The low `bytes` of each value.
std::vector<char> narrowed(const std::vector<uint64_t>& values, size_t bytes);

/// Every operation that suits the problem, half of the time in its usual result type.
std::vector<placed_problem::question> questions_for(const oracle::problem& given, std::mt19937_64& random);

/// Checks every operation that suits the problem, alone and fused, in result types that `seed` picks.
void check_against_oracle(const backend& where, const oracle::problem& given, int skew, uint64_t seed);

/// The tests that every back end must pass.
class contract : public testing::TestWithParam<backend> {
 protected:
  void SetUp() override {
    if (GetParam().on_gpu) REQUIRE_GPU();
  }

  static std::vector<oracle::number_type> types();
};

inline void PrintTo(const backend& where, std::ostream* out) { *out << where.name; }

}  // namespace support
