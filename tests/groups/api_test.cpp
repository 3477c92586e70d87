// Groupings as users write them, through the compiled library on each executor: known answers, and bad input.
#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

#include "gridfold/gridfold.hpp"
#include "support/memory.hpp"
#include "support/operators.hpp"

namespace {

namespace gf = gridfold;
using support::tabulate;
using testing::Each;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::IsNan;

constexpr double inf = INFINITY;

auto refused(const char* cause) { return testing::ThrowsMessage<std::invalid_argument>(testing::HasSubstr(cause)); }

template <class Executor>
class groupings : public testing::Test {
 protected:
  static constexpr bool on_gpu = std::same_as<Executor, gf::gpu>;

  void SetUp() override {
    if (on_gpu) REQUIRE_GPU();
  }

  /// It lasts as long as the test.
  template <class T>
  std::span<T> place(const std::vector<T>& values) {
    memory_.push_back(support::copy_to(on_gpu, values.data(), values.size() * sizeof(T)));
    return {static_cast<T*>(memory_.back().get()), values.size()};
  }

  template <class T>
  std::span<T> zeros(int64_t size) {
    memory_.push_back(support::zeros_on(on_gpu, size * sizeof(T)));
    return {static_cast<T*>(memory_.back().get()), static_cast<size_t>(size)};
  }

  template <class T>
  static std::vector<T> read(std::span<T> values) {
    std::vector<T> copy(values.size());
    support::copy_bytes(on_gpu, copy.data(), values.data(), values.size_bytes());
    return copy;
  }

  template <class T>
  static void write(T* to, const std::vector<T>& values) {
    support::copy_bytes(on_gpu, to, values.data(), values.size() * sizeof(T));
  }

  /// The fault is thrown by a blocking call, and kept by a status, with every result that of an empty group.
  template <class Groups>
  void expect_fault(const Groups& groups, int64_t count, const char* cause) {
    EXPECT_THAT([&] { gf::reduce(Executor{}, groups, gf::sum{}); }, refused(cause));
    const auto faults = zeros<gf::status>(1);
    const auto sums = place(std::vector<float>(count, 5));
    const auto winners = place(std::vector<int64_t>(count, 5));
    gf::reduce_into(Executor{}, groups, gf::sum{}, sums, faults.data());
    gf::reduce_into(Executor{}, groups, gf::argmax{}, winners, faults.data());
    EXPECT_THAT([&] { read(faults)[0].check(); }, refused(cause));
    EXPECT_THAT(read(sums), Each(0));
    EXPECT_THAT(read(winners), Each(-1));
  }

 private:
  std::vector<std::shared_ptr<void>> memory_;
};

using executors = testing::Types<gf::cpu, gf::gpu>;
TYPED_TEST_SUITE(groupings, executors);

TYPED_TEST(groupings, one_row_has_one_answer_however_it_is_grouped) {
  constexpr int rows = 37;
  constexpr int length = 5003;
  constexpr int chosen = 29;
  std::mt19937 random(1);
  const auto data =
      tabulate<float>(rows * length, [&](int64_t) { return std::lognormal_distribution<float>(0, 5)(random) - 3; });
  const auto values = this->place(data);
  const auto transposed =
      this->place(tabulate<float>(rows * length, [&](int64_t i) { return data[i % rows * length + i / rows]; }));
  const auto offsets = this->place(tabulate<int32_t>(rows + 1, [](int64_t i) { return i * length; }));
  const auto sorted_keys = this->place(tabulate<int64_t>(rows * length, [](int64_t i) { return i / length; }));
  const auto keys = this->place(tabulate<uint32_t>(rows * length, [](int64_t i) { return i % rows; }));
  const auto arrays = tabulate<std::span<float>>(rows, [&](int64_t i) { return values.subspan(i * length, length); });

  const TypeParam on{};
  const auto ops = gf::fuse(gf::sum{}, gf::var{1}, gf::norm{}, gf::max{}, gf::logsumexp{});
  const auto alone = gf::reduce(on, arrays[chosen], ops);
  EXPECT_EQ(gf::reduce(on, gf::over_axes(gf::view(values, {rows, length}), {-1}), ops)[chosen], alone);
  EXPECT_EQ(gf::reduce(on, gf::over_axes(gf::view(transposed, {length, rows}), {0}), ops)[chosen], alone);
  EXPECT_EQ(gf::reduce(on, gf::view(transposed.data() + chosen, {length}, {rows}), ops), alone);
  EXPECT_EQ(gf::reduce(on, gf::over_segments(values, offsets), ops)[chosen], alone);
  EXPECT_EQ(gf::reduce(on, gf::over_segments(values, offsets.first(rows), offsets.last(rows)), ops)[chosen], alone);
  EXPECT_EQ(gf::reduce(on, gf::over_sorted_keys(values, sorted_keys, rows), ops)[chosen], alone);
  EXPECT_EQ(gf::reduce(on, gf::over_keys(transposed, keys, rows), ops)[chosen], alone);
  EXPECT_EQ(gf::reduce(on, gf::over_keys(transposed, keys, rows), gf::sum{})[chosen], std::get<0>(alone));
  EXPECT_EQ(gf::reduce(on, gf::each(arrays), ops)[chosen], alone);
  EXPECT_EQ(gf::reduce(on, gf::together(std::vector{arrays[chosen].first(7), arrays[chosen].subspan(7)}), ops), alone);
}

TYPED_TEST(groupings, describe_fills_a_struct_for_each_group) {
  const auto values = gf::view(this->place(std::vector<float>{1, NAN, 5, 4, 4, -2}), {2, 3});
  const auto all = gf::reduce(TypeParam{}, gf::skip_nan(gf::over_axes(values, {1})), gf::describe{});
  ASSERT_EQ(all.size(), 2);
  EXPECT_THAT(std::tie(all[0].count, all[0].nans, all[0].mean, all[0].var, all[0].argmax),
              testing::FieldsAre(2, 1, 3, 4, 2));
  EXPECT_THAT(std::tie(all[1].count, all[1].nans, all[1].sum, all[1].min, all[1].argmax),
              testing::FieldsAre(3, 0, 6, -2, 0));
  EXPECT_THAT(gf::reduce(TypeParam{}, gf::over_axes(values, {0}), gf::all{}), ElementsAre(true, true, true));
}

TYPED_TEST(groupings, masks_are_broadcast) {
  const auto values = gf::view(this->place(std::vector<int32_t>{1, 2, 4, 8, 16, 32}), {2, 3});
  const auto flags = this->place(std::vector<uint8_t>{1, 0, 1});
  EXPECT_EQ(gf::reduce(TypeParam{}, gf::where(values, flags), gf::sum{}), 45);
  EXPECT_THAT(
      gf::reduce(TypeParam{}, gf::over_axes(gf::where(values, gf::view(flags.last(2), {2, 1})), {0}), gf::sum{}),
      ElementsAre(8, 16, 32));
  EXPECT_THAT([&] { gf::where(values, flags.first(2)); }, refused("(2) cannot be broadcast to (2, 3)"));
}

TYPED_TEST(groupings, empty_groups_have_conventional_or_chosen_values) {
  const TypeParam on{};
  const auto values = this->place(std::vector<double>{10, 20, 30, 40});
  const auto segments = gf::over_segments(values, this->place(std::vector<int32_t>{0, 0, 3, 3, 4}));
  EXPECT_THAT(gf::reduce(on, segments, gf::sum{}), ElementsAre(0, 60, 0, 40));
  EXPECT_THAT(gf::reduce(on, segments, gf::max{}), ElementsAre(IsNan(), 30, IsNan(), 40));
  EXPECT_THAT(gf::reduce(on, segments, gf::argmax{}), ElementsAre(-1, 2, -1, 3));
  EXPECT_THAT(gf::reduce(on, gf::if_empty(segments, -0.5), gf::mean{}), ElementsAre(-0.5, 20, -0.5, 40));
  EXPECT_EQ(gf::reduce(on, gf::if_empty(values.first(0), 7), gf::min{}), 7);
  EXPECT_THAT([&] { gf::reduce(on, gf::if_empty(segments, 0.5), gf::argmax{}); }, refused("is not a value of int64"));

  const auto hollow = gf::view(values.first(0), {2, 0, 3});
  EXPECT_THAT(gf::reduce(on, gf::over_axes(hollow, {1}), gf::sum{}), ElementsAre(0, 0, 0, 0, 0, 0));
  EXPECT_THAT(gf::reduce(on, gf::over_axes(hollow, {1}), gf::mean{}), Each(IsNan()));
  EXPECT_THAT(gf::reduce(on, gf::over_axes(hollow, {1}), gf::logsumexp{}), Each(-inf));
  EXPECT_THAT(gf::reduce(on, gf::over_axes(hollow, {0}), gf::max{}), IsEmpty());
  EXPECT_THAT([&] { gf::reduce(on, gf::over_axes(hollow, {1}), gf::argmax{}); }, refused("empty array or axis"));
  EXPECT_THAT(gf::reduce(on, gf::each(gf::list{}), gf::sum{}), IsEmpty());
  EXPECT_EQ(gf::reduce(on, gf::together(gf::list{}), gf::norm{}), 0);
}

TYPED_TEST(groupings, special_values_stay_in_their_groups) {
  const TypeParam on{};
  const auto infinities = gf::over_segments(this->place(std::vector<double>{2, inf, 3, inf, inf, inf, -inf}),
                                            this->place(std::vector<int64_t>{0, 3, 5, 7}));
  EXPECT_THAT(gf::reduce(on, infinities, gf::sum{}), ElementsAre(inf, inf, IsNan()));
  EXPECT_THAT(gf::reduce(on, infinities, gf::mean{}), ElementsAre(inf, inf, IsNan()));

  const auto rows = gf::over_axes(
      gf::view(this->place(std::vector<double>{-inf, -inf, -inf, inf, 2, inf, -inf, -inf, 7}), {3, 3}), {1});
  EXPECT_THAT(gf::reduce(on, rows, gf::logsumexp{}), ElementsAre(-inf, inf, 7));
  EXPECT_THAT(gf::reduce(on, rows, gf::max{}), ElementsAre(-inf, inf, 7));

  const auto zeros =
      gf::over_axes(gf::view(this->place(std::vector<double>{0, -0.0, -0.0, 0, -0.0, -0.0}), {3, 2}), {1});
  const auto signs = [&](auto op) {
    const std::vector<double> results = gf::reduce(on, zeros, op);
    return tabulate<bool>(3, [&](int64_t i) { return std::signbit(results[i]); });
  };
  EXPECT_THAT(signs(gf::max{}), ElementsAre(false, false, true));
  EXPECT_THAT(signs(gf::min{}), ElementsAre(true, true, true));
  EXPECT_THAT(signs(gf::sum{}), ElementsAre(false, false, true));
}

TYPED_TEST(groupings, long_columns_and_short_rows_do_not_stall) {
  const auto row = this->place(std::vector<float>{0.25, 0.25});
  const auto columns = gf::over_axes(gf::view(row.data(), {3 << 23, 2}, {0, 1}), {0});
  EXPECT_THAT(gf::reduce(TypeParam{}, columns, gf::fuse(gf::mean{}, gf::sum{})), Each(std::tuple(0.25F, 6291456.0F)));

  const auto values =
      gf::view(this->place(tabulate<float>(3 << 22, [](int64_t i) { return 1 << i % 3; })), {1 << 22, 3});
  EXPECT_EQ(std::ranges::count(gf::reduce(TypeParam{}, gf::over_axes(values, {1}), gf::sum{}), 7), 1 << 22);
  EXPECT_THAT(gf::reduce(TypeParam{}, gf::over_axes(values, {0}), gf::sum{}), ElementsAre(4194304, 8388608, 16777216));
}

TYPED_TEST(groupings, offsets_pass_2_to_the_31_bytes_and_2_to_the_32_values) {
  constexpr int64_t width = 1 << 15;
  const auto floats = this->template zeros<float>(((1 << 14) + 3) * width);
  this->write(&floats[((1 << 14) + 1) * width], std::vector<float>(width, 1));
  EXPECT_THAT(gf::reduce(TypeParam{}, gf::over_axes(gf::view(floats, {(1 << 14) + 3, width}), {0}), gf::argmax{}),
              Each(16385));

  constexpr int64_t far = (int64_t{1} << 32) + 5;
  const auto bytes = this->template zeros<int8_t>(far + 7);
  this->write(&bytes[far], std::vector<int8_t>{9});
  const auto ops = gf::fuse(gf::argmax{}, gf::sum{});
  EXPECT_THAT(
      gf::reduce(TypeParam{}, gf::over_segments(bytes, this->place(std::vector<int64_t>{0, 3, far + 1, far + 7})), ops),
      ElementsAre(std::tuple(0, 0), std::tuple(far, 9), std::tuple(far + 1, 0)));
  EXPECT_THAT(gf::reduce(TypeParam{}, gf::over_axes(gf::view(bytes, {2, (far + 7) / 2}), {1}), ops),
              ElementsAre(std::tuple(0, 0), std::tuple(far - (far + 7) / 2, 9)));
}

TYPED_TEST(groupings, runs_report_their_keys_and_their_number) {
  const auto values = this->place(std::vector<float>{1, 2, 4, 8, 16, 32});
  const auto keys = this->place(std::vector<int32_t>{-7, -7, 3, -7, -7, -7});
  const auto faults = this->template zeros<gf::status>(1);
  const auto count = this->template zeros<int64_t>(1);
  const auto run_keys = this->template zeros<int32_t>(4);
  const auto sums = this->place(std::vector<float>(4, -1));
  gf::reduce_into(TypeParam{}, gf::over_runs(values, keys, run_keys, count.data()), gf::sum{}, sums, faults.data());
  EXPECT_THAT(this->read(sums), ElementsAre(3, 4, 56, -1));
  EXPECT_THAT(this->read(run_keys), ElementsAre(-7, 3, -7, 0));
  EXPECT_THAT(this->read(count), ElementsAre(3));
  EXPECT_EQ(this->read(faults)[0].seen, gf::fault::none);

  gf::reduce_into(TypeParam{}, gf::over_runs(values, keys, run_keys.first(2), count.data()), gf::sum{}, sums.first(2),
                  faults.data());
  EXPECT_EQ(this->read(faults)[0].seen, gf::fault::too_many_runs);
  EXPECT_THAT(this->read(sums), ElementsAre(0, 0, 56, -1));
}

TYPED_TEST(groupings, bad_offsets_and_keys_are_faults) {
  constexpr int64_t rows = 100'000;
  const auto values = this->place(std::vector<float>(rows, 1));
  const auto spoilt = [&](int64_t size, int64_t step, int64_t where, int64_t bad) {
    return this->place(tabulate<int64_t>(size, [=](int64_t i) { return i == where ? bad : i * step / 100; }));
  };
  for (const int64_t where : {0, 1, 777, 1000}) {
    for (const int64_t bad : {int64_t{-1}, rows + 1, INT64_MAX, INT64_MIN, (int64_t{1} << 32) + 1}) {
      SCOPED_TRACE(testing::Message() << bad << " at " << where);
      const auto offsets = spoilt(1001, 10'000, where, bad);
      this->expect_fault(gf::over_segments(values, offsets), 1000, "offsets must not fall");
      this->expect_fault(gf::over_segments(values, offsets.first(1000), offsets.last(1000)), 1000,
                         "must lie within the rows");
      const auto keys = spoilt(rows, 1, where * 99 + where / 1000 * 999, bad);
      this->expect_fault(gf::over_keys(values, keys, 1000), 1000, "a key is negative");
      this->expect_fault(gf::over_sorted_keys(values, keys, 1000), 1000, "a key is negative");
    }
  }
  const auto zigzag = this->place(tabulate<int32_t>(rows, [](int64_t i) { return i % 2 * (rows - 1); }));
  this->expect_fault(gf::over_segments(values, zigzag), rows - 1, "offsets must not fall");
  this->expect_fault(gf::over_sorted_keys(values, zigzag, rows), rows, "said to be sorted");
  this->expect_fault(gf::over_keys(values, zigzag, 40'000), 40'000, "a key is negative");
  this->expect_fault(gf::over_keys(values, zigzag, 0), 0, "a key is negative");
}

TYPED_TEST(groupings, an_overflow_spoils_only_its_own_group) {
  const auto rows =
      gf::over_axes(gf::view(this->place(std::vector<int64_t>{1, 2, INT64_MAX, 1, INT64_MAX, -1}), {3, 2}), {1});
  EXPECT_THROW(gf::reduce(TypeParam{}, rows, gf::sum{}), std::overflow_error);
  const auto faults = this->template zeros<gf::status>(1);
  const auto sums = this->template zeros<int64_t>(3);
  gf::reduce_into(TypeParam{}, rows, gf::sum{}, sums, faults.data());
  EXPECT_THAT(this->read(sums), ElementsAre(3, 0, INT64_MAX - 1));
  EXPECT_EQ(this->read(faults)[0].seen, gf::fault::overflow);
}

TYPED_TEST(groupings, bad_arguments_are_refused_with_their_cause) {
  const TypeParam on{};
  const auto values = this->template zeros<float>(6);
  const auto indices = this->template zeros<int32_t>(4);
  const auto matrix = gf::view(values, {2, 3});
  const auto sum = [&](const auto& groups) { return [=] { gf::reduce(on, groups, gf::sum{}); }; };
  EXPECT_THAT([&] { gf::over_axes(matrix, {2}); }, refused("(2, 3) has no axis 2"));
  EXPECT_THAT([&] { gf::over_axes(matrix, {1, -1}); }, refused("axis -1 is named twice"));
  EXPECT_THAT([&] { gf::view(values, {4, 2}); }, refused("6 values do not have the shape (4, 2)"));
  EXPECT_THAT([&] { gf::view(values, {-2, -3}); }, refused("negative extent"));
  EXPECT_THAT([&] { gf::view(values, std::vector(17, 1)); }, refused("at most 16 dimensions"));
  EXPECT_THAT([&] { gf::view(values.data(), {1 << 22, 1 << 22}, {0, 0}); }, refused("more than 2^43"));
  EXPECT_THAT([&] { gf::view(values.data(), {3}, {INT64_MAX}); }, refused("leaves any memory"));
  EXPECT_THAT([&] { gf::zip(matrix, gf::view(values, {3, 2})); }, refused("equal shapes"));
  EXPECT_THAT(sum(gf::over_segments(values, indices.first(0))), refused("n + 1 offsets"));
  EXPECT_THAT(sum(gf::over_segments(values, indices, indices.first(3))), refused("4 begins but 3 ends"));
  EXPECT_THAT(sum(gf::over_keys(values, indices, 3)), refused("4 keys for 6 rows"));
  EXPECT_THAT(sum(gf::over_keys(values.first(4), indices, -1)), refused("0 to 2^43 groups"));
  EXPECT_THAT(sum(gf::over_segments(gf::view(values.first(1), {}), indices)), refused("a first axis"));
  EXPECT_THAT([&] { gf::reduce_into(on, gf::over_axes(matrix, {0}), gf::sum{}, values); },
              refused("has 3 results, but the output holds 6"));
  EXPECT_THAT([&] { gf::reduce(on, gf::each(std::vector{values, values.first(0)}), gf::max{}); },
              refused("empty array"));
  if (this->on_gpu) {
    EXPECT_THAT([&] { gf::reduce_into(on, gf::over_segments(values, indices), gf::sum{}, values.first(3)); },
                refused("needs a gf::status*"));
    const std::vector<int32_t> on_host(4);
    const std::vector<float> pageable(4);
    EXPECT_THAT(sum(gf::over_segments(values, on_host)), refused("pageable host memory for the offsets"));
    EXPECT_THAT(sum(gf::each(std::vector<std::span<const float>>{values, pageable})), refused("pageable host memory"));
  }
}

}  // namespace
