// Kinds of fault that reduction libraries are known for, each with a small input and its right answer.
#include <cmath>

#include "support/contract.hpp"
#include "support/patterns.hpp"

namespace support {
namespace {

constexpr double inf = INFINITY;
constexpr double nan = NAN;

class array {
 public:
  array(const backend& where, const std::string& type, const std::vector<double>& values, bool skip_nan = false,
        int skew = 0)
      : type_(oracle::type_named(type)), placed_(where, {type_, encode(values), {}, {}, skip_nan}, skew) {}

  /// That `op` gives exactly `expected`, in the array's own type.
  testing::AssertionResult gives(const std::string& op, double expected, double correction = 0) const {
    const oracle::answer got = placed_.ask(op, type_.name, correction);
    if (got == bits_near(type_, expected)) return testing::AssertionSuccess();
    return testing::AssertionFailure() << op << " gave bits " << std::hex << got.value_or(0);
  }

  oracle::answer integer(const std::string& op) const { return placed_.ask(op, "int64"); }

 private:
  std::vector<uint64_t> encode(const std::vector<double>& values) const {
    std::vector<uint64_t> bits;
    for (size_t i = 0; i < values.size(); ++i) {
      const bool repeats = i > 0 && values[i] == values[i - 1] && values[i] != 0;
      bits.push_back(repeats ? bits.back() : bits_near(type_, values[i]));
    }
    return bits;
  }

  oracle::number_type type_;
  placed_problem placed_;
};

template <class Function>
std::vector<double> tabulate(int size, Function value_at) {
  std::vector<double> values(size);
  for (int i = 0; i < size; ++i) values[i] = value_at(i);
  return values;
}

std::vector<double> full(int size, double value) { return std::vector<double>(size, value); }

TEST_P(contract, narrow_floats_neither_overflow_nor_stall_on_the_way) {
  const array halves(GetParam(), "float16", full(70001, 1.5));
  EXPECT_TRUE(halves.gives("mean", 1.5));
  EXPECT_TRUE(halves.gives("sum", inf));
  const array brain(GetParam(), "bfloat16", full(1001, 0.75));
  EXPECT_TRUE(brain.gives("sum", 752));
  EXPECT_TRUE(brain.gives("mean", 0.75));
}

TEST_P(contract, large_subtotals_cancel_and_leave_the_small_terms) {
  const auto value = [](int i) {
    return i < 4096 ? 0x1p100 : i == 4096 ? 1 : i == 4097 ? 0x1p-24 : i == 4098 ? 0x1p-60 : -0x1p100;
  };
  EXPECT_TRUE(array(GetParam(), "float32", tabulate(8195, value)).gives("sum", 0x1.000002p+0));
  const double cycle[] = {3e7, 0.3, -3e7, 1.7};
  EXPECT_TRUE(array(GetParam(), "float32", tabulate(100000, [&](int i) { return cycle[i % 4]; })).gives("sum", 50000));
}

TEST_P(contract, infinities_add_as_ieee_754_says) {
  EXPECT_TRUE(array(GetParam(), "float64", {2, inf, 3}).gives("sum", inf));
  EXPECT_TRUE(array(GetParam(), "float64", {inf, inf}).gives("mean", inf));
  EXPECT_TRUE(array(GetParam(), "float64", {inf, -inf}).gives("sum", nan));
  EXPECT_TRUE(array(GetParam(), "float64", {1, inf}).gives("var", nan));
}

TEST_P(contract, zeros_keep_their_sign_and_order) {
  EXPECT_TRUE(array(GetParam(), "float64", full(37, -0.0)).gives("sum", -0.0));
  EXPECT_TRUE(array(GetParam(), "float64", {}).gives("sum", 0.0));
  for (const auto& values : {std::vector{-0.0, 0.0}, std::vector{0.0, -0.0}}) {
    const array zeros(GetParam(), "float64", values);
    EXPECT_TRUE(zeros.gives("sum", 0.0));
    EXPECT_TRUE(zeros.gives("max", 0.0));
    EXPECT_TRUE(zeros.gives("min", -0.0));
  }
  EXPECT_EQ(array(GetParam(), "float32", {-0.0, 0.0}).integer("argmax"), 1);
}

TEST_P(contract, variance_survives_constants_and_offsets) {
  const array constant(GetParam(), "float64", full(1003, 1.1));
  EXPECT_TRUE(constant.gives("var", 0));
  EXPECT_TRUE(constant.gives("mean", 1.1));
  const array offset(GetParam(), "float64", {0x1p52, 0x1p52 + 1, 0x1p52 + 1, 0x1p52 + 3, 0x1p52 + 8});
  EXPECT_TRUE(offset.gives("var", 0x1.07ae147ae147bp+3));
  EXPECT_TRUE(offset.gives("var", 0x1.499999999999ap+3, 1));
}

TEST_P(contract, squares_neither_overflow_nor_saturate) {
  EXPECT_TRUE(array(GetParam(), "float32", {5 * 0x1p100, -12 * 0x1p100}).gives("norm", 0x1.ap+103));
  const auto& type = oracle::type_named("float32");
  std::vector<uint64_t> x(64, bits_near(type, 0x1p13));
  x.resize(64 + 65536, bits_near(type, 1));
  EXPECT_EQ(placed_problem(GetParam(), {type, x, x}).ask("dot", "float32"), bits_near(type, 0x1.0001p+32));
}

TEST_P(contract, logsumexp_takes_infinities_and_keeps_small_terms) {
  EXPECT_TRUE(array(GetParam(), "float64", {-inf, -inf, -inf}).gives("logsumexp", -inf));
  EXPECT_TRUE(array(GetParam(), "float64", {inf, 2, inf}).gives("logsumexp", inf));
  EXPECT_TRUE(array(GetParam(), "float64", {-inf, -inf, 7}).gives("logsumexp", 7));
  const auto& type = oracle::type_named("float64");
  const placed_problem near_zero(GetParam(), {type, {bits_near(type, -50), 0, bits_near(type, -51)}});
  const auto ulps =
      static_cast<int64_t>(near_zero.ask("logsumexp", "float64").value_or(0) - bits_near(type, 0x1.3ef35870dab78p-72));
  EXPECT_LE(std::abs(ulps), 4);
}

TEST_P(contract, no_starting_value_beats_the_data) {
  EXPECT_TRUE(array(GetParam(), "float32", full(4099, -inf)).gives("max", -inf));
  EXPECT_TRUE(array(GetParam(), "float32", full(4099, inf)).gives("min", inf));
  const array negative(GetParam(), "float32", {-9.5, -4, -0.25, -6});
  EXPECT_TRUE(negative.gives("max", -0.25));
  EXPECT_EQ(negative.integer("argmax"), 2);
}

TEST_P(contract, the_first_nan_wins_unless_skipped) {
  const array mixed(GetParam(), "float32", {4, inf, nan, -8, nan});
  EXPECT_EQ(mixed.integer("argmax"), 2);
  EXPECT_EQ(mixed.integer("argmin"), 2);
  EXPECT_TRUE(mixed.gives("max", nan));
  const auto valley = tabulate(8191, [](int i) { return i % 97 == 5 ? nan : std::abs(i - 3000.0); });
  EXPECT_TRUE(array(GetParam(), "float64", valley).gives("min", nan));
  EXPECT_TRUE(array(GetParam(), "float64", valley, true).gives("min", 0));
  EXPECT_EQ(array(GetParam(), "float64", valley, true).integer("argmin"), 3000);
}

TEST_P(contract, ties_go_to_the_first) {
  const auto& type = oracle::type_named("float32");
  std::vector<uint64_t> x(1000000);
  for (size_t i = 777; i < x.size(); i += 1021) x[i] = bits_near(type, 1);
  const placed_problem spikes(GetParam(), {type, x});
  EXPECT_EQ(spikes.ask("argmax", "int64"), 777);
  EXPECT_EQ(spikes.ask("argmin", "int64"), 0);
}

TEST_P(contract, any_alignment_of_the_element_type_will_do) {
  const double sums[] = {529935, 529934, 529932, 529929};
  for (int k = 0; k < 4; ++k) {
    const auto values = tabulate(1029 - k, [k](int i) { return i + k + 1; });
    EXPECT_TRUE(array(GetParam(), "float32", values, false, k + 1).gives("sum", sums[k]));
  }
}

TEST_P(contract, empty_arrays_have_their_conventional_values) {
  const array empty(GetParam(), "float32", {});
  EXPECT_TRUE(empty.gives("norm", 0));
  EXPECT_TRUE(empty.gives("prod", 1));
  EXPECT_TRUE(empty.gives("mean", nan));
  EXPECT_TRUE(empty.gives("logsumexp", -inf));
}

TEST_P(contract, integers_widen_and_never_wrap) {
  if (GetParam().floats_only) GTEST_SKIP() << "this back end has only floats";
  const auto ask = [](const std::string& type, const std::vector<uint64_t>& x, const std::string& op) {
    return placed_problem(GetParam(), {oracle::type_named(type), x}).ask(op, "int64");
  };
  constexpr uint64_t big = uint64_t{1} << 40;
  EXPECT_EQ(ask("int32", std::vector<uint64_t>(7, 2000000000), "sum"), 14000000000);
  EXPECT_EQ(ask("int64", {big, big, 0}, "prod"), 0);
  EXPECT_EQ(ask("int64", {big, big}, "prod"), std::nullopt);
  EXPECT_EQ(ask("int64", {INT64_MAX, 1}, "sum"), std::nullopt);
  EXPECT_EQ(ask("int64", {INT64_MAX, 1, ~uint64_t{0}}, "sum"), INT64_MAX);
}

TEST_P(contract, prod_keeps_its_exponent_apart) {
  const auto there_and_back = tabulate(4000, [](int i) { return i < 2000 ? 0x1p1000 : 0x1p-1000; });
  EXPECT_TRUE(array(GetParam(), "float64", there_and_back).gives("prod", 1));
}

}  // namespace
}  // namespace support
