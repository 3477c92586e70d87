// Reductions that kernels launch.
#include <gmock/gmock.h>

#include <numeric>

#include "gridfold/nested.cuh"
#include "kernel/against_oracle.cuh"
#include "support/operators.hpp"

namespace kernel_tests {
namespace {

using support::affine, support::compose, support::on_gpu, support::tabulate;
using nested = in_scope<block_scope>;

template <class Error>
auto throws(const char* cause) {
  return testing::ThrowsMessage<Error>(testing::HasSubstr(cause));
}

/// Each block has two bounds, a first index and a length, and sits out if the first is negative.
template <class Reader, class Operation, class Result>
__global__ void reduce_slices(gf::nested with, gf::input<Reader> values, const int64_t* bounds, Operation op,
                              Result* results) {
  const auto block = static_cast<int64_t>(cg::this_grid().block_rank());
  if (bounds[2 * block] < 0) return;
  const auto mine = gf::slice(values, bounds[2 * block], bounds[2 * block + 1]);
  gf::tail_reduce(cg::this_thread_block(), with, mine, op,
                  [to = results + block](const Result& result) { *to = result; });
}

std::vector<int64_t> slices_of(const std::vector<int64_t>& lengths) {
  std::vector<int64_t> bounds;
  int64_t first = 0;
  for (const int64_t length : lengths) bounds.insert(bounds.end(), {std::exchange(first, first + length), length});
  return bounds;
}

TEST_F(nested, slices_of_any_length_match_the_oracle_and_leave_the_input_alone) {
  const oracle::number_type& type = oracle::type_named("float32");
  auto op = gf::fuse(gf::describe{}, gf::logsumexp{});
  using result = gf::detail::result_in_kernel<decltype(op), float>;
  const auto bounds = slices_of({1, 0, 7, 300'001, 2, 4097, 280'000, 33});
  const auto placed_bounds = on_gpu(bounds);
  const gf::nested_workspace workspace(nullptr, 8);
  std::mt19937_64 random(support::first_seed());
  for (int kind = 0; kind < support::pattern_count; kind += is_brief() ? 12 : 1) {
    const auto bits = generate(type, static_cast<support::pattern>(kind), bounds[14] + bounds[15], random);
    const auto values = support::upload<float>(bits);
    const gf::stream_local<result> results(nullptr, 8);
    reduce_slices<<<dim3(2, 2, 2), 33>>>(workspace, gf::skip_nan(gf::range(values.get(), values.get() + bits.size())),
                                         placed_bounds.data(), op, results.get());
    workspace.check();
    for (size_t i = 0; i < 8; ++i) {
      SCOPED_TRACE(testing::Message() << "pattern " << kind << ", slice " << i);
      const auto first = bits.begin() + bounds[2 * i];
      expect_right(op, results.read(i), {type, {first, first + bounds[2 * i + 1]}, {}, {}, true});
    }
    std::vector<uint32_t> after(bits.size());
    support::copy_bytes(true, after.data(), values.get(), after.size() * sizeof(float));
    EXPECT_TRUE(std::ranges::equal(after, bits));
  }
}

struct as_affine {
  __host__ __device__ affine operator()(uint32_t value) const { return {2 * value + 3, value}; }
};

TEST_F(nested, far_more_blocks_than_pending_launches_each_fold_their_own_or_sit_out) {
  std::vector<int64_t> lengths = tabulate<int64_t>(is_brief() ? 100 : 50'000, [](int64_t i) { return i % 10; });
  if (!is_brief()) std::fill_n(lengths.begin() + 1, 200, 140'000);
  lengths[50] = 1'000'000;
  auto bounds = slices_of(lengths);
  bounds[0] = -1;
  const auto values = tabulate<uint32_t>(bounds.end()[-2] + bounds.back(), [](int64_t i) { return i * i; });
  const auto flags = tabulate<uint8_t>(std::ssize(values), [](int64_t i) { return i % 7 != 3; });
  const auto placed = on_gpu(values);
  const auto mask = on_gpu(flags);
  const auto placed_bounds = on_gpu(bounds);
  const auto results = on_gpu(std::vector(lengths.size(), affine{7, 7}));
  const gf::nested_workspace workspace(nullptr, lengths.size());
  reduce_slices<<<lengths.size(), 1>>>(workspace, gf::where(gf::map(placed, as_affine{}), mask), placed_bounds.data(),
                                       gf::fold(compose{}, affine{1, 0}), results.data());
  workspace.check();

  std::vector<affine> expected{{7, 7}};
  for (size_t slice = 1; slice < lengths.size(); ++slice) {
    affine& all = expected.emplace_back(1, 0);
    for (int64_t i = bounds[2 * slice]; i < bounds[2 * slice] + lengths[slice]; ++i) {
      if (flags[i] != 0) all = compose{}(all, as_affine{}(values[i]));
    }
  }
  EXPECT_TRUE(results.read() == expected);
}

/// Every thread writes values; the grid asks twice, and the first continuation asks again.
__global__ void write_and_reduce(gf::nested with, int* values, int n, int64_t* results) {
  const auto grid = cg::this_grid();
  const auto all = gf::range(values, values + n);
  gf::tail_reduce(grid, with, all, gf::argmax{}, [=](int64_t peak) {
    results[0] = peak;
    gf::tail_reduce(cg::this_grid(), with, gf::slice(all, 0, peak), gf::sum{}, [=](int64_t sum) { results[1] += sum; });
  });
  gf::tail_reduce(grid, with, all, gf::sum{}, [=](int64_t sum) { results[2] += sum; });
  for (const int64_t i : gf::grid_stride(n)) values[i] = i == n / 2 ? 5 : 1;
}

TEST_F(nested, a_reduction_sees_what_the_grid_wrote_and_a_continuation_may_start_another) {
  constexpr int n = 3'000'001;
  const support::stream on;
  const gf::stream_local<int> values(*on, n);
  const gf::stream_local<int64_t> results(*on, 3);
  const gf::nested_workspace workspace(*on);
  const auto launch = [&] { write_and_reduce<<<300, 100, 0, *on>>>(workspace, values.get(), n, results.get()); };
  for (int i = 0; i < 3; ++i) launch();
  support::replay(*on, 1, [&] { EXPECT_THAT(launch, throws<std::invalid_argument>("cannot be captured")); });
  workspace.check();
  EXPECT_EQ(results.read(0), n / 2);
  EXPECT_EQ(results.read(1), 3 * (n / 2));
  EXPECT_EQ(results.read(2), 3 * (n + 4));
}

template <class Operation, class Result>
__global__ void reduce_whole(gf::nested with, gf::input<const float*> values, Operation op, Result* result) {
  gf::tail_reduce(cg::this_grid(), with, values, op, [=](const Result& found) { *result = found; });
}

TEST_F(nested, a_whole_array_gives_the_bits_of_the_host_call) {
  const oracle::number_type& type = oracle::type_named("float32");
  auto op = gf::fuse(gf::var{}, gf::argmin{}, gf::logsumexp{});
  const gf::stream_local<gf::detail::result_in_kernel<decltype(op), float>> result;
  const gf::nested_workspace workspace;
  std::mt19937_64 random(support::first_seed());
  for (int kind = 0; kind < support::pattern_count; ++kind) {
    for (const int64_t size : {1, 1001, 200'003}) {
      const auto values = support::upload<float>(generate(type, static_cast<support::pattern>(kind), size, random));
      const auto all = gf::range(values.get(), values.get() + size);
      reduce_whole<<<3, 33>>>(workspace, all, op, result.get());
      workspace.check();
      EXPECT_EQ(bits_in(op, result.read()), bits_in(op, gf::reduce(gf::gpu{}, all, op))) << kind << ", " << size;
    }
  }
}

enum class mistake : uint8_t { shared_memory, negative_size, twice, overflow, flood };

__global__ void misuse(gf::nested with, mistake what, const int64_t* values, int* continued) {
  __shared__ int64_t in_shared[2];
  const int64_t* first = what == mistake::shared_memory ? in_shared : values;
  const auto all = gf::range(first, first + (what == mistake::negative_size ? -1 : what == mistake::overflow ? 2 : 1));
  const auto then = [=](int64_t /*sum*/) { atomicAdd(continued, 1); };
  for (int i = 0; i < (what == mistake::flood ? 10'000 : 0); ++i)
    gf::tail_reduce(cg::this_grid(), with, all, gf::sum{}, then);
  for (int i = 0; i < (what == mistake::twice ? 2 : 1); ++i)
    gf::tail_reduce(cg::this_thread_block(), with, all, gf::sum{}, then);
}

__global__ void peak_of_nothing(gf::nested with, const int64_t* values) {
  gf::tail_reduce(cg::this_grid(), with, gf::range(values, values), gf::max{}, [](int64_t /*peak*/) {});
}

template <bool ForOwnBlock>
__global__ void ask_again(gf::nested with, const int64_t* values, int* continued) {
  const auto first = gf::range(values, values + 1);
  gf::tail_reduce(cg::this_thread_block(), with, first, gf::max{}, [=](int64_t /*peak*/) {
    const auto count = [=](int64_t /*sum*/) { atomicAdd(continued, 1); };
    if constexpr (ForOwnBlock) {
      gf::tail_reduce(cg::this_thread_block(), with, first, gf::sum{}, count);
    } else {
      gf::tail_reduce(cg::this_grid(), with, first, gf::sum{}, count);
    }
  });
}

TEST_F(nested, a_blocks_continuation_may_ask_again_for_its_block_only) {
  const auto values = on_gpu(std::vector<int64_t>{1});
  const gf::stream_local<int> continued;
  const gf::nested_workspace workspace(nullptr, 5);
  ask_again<true><<<5, 32>>>(workspace, values.data(), continued.get());
  workspace.check();
  EXPECT_EQ(continued.read(), 5);
  ask_again<false><<<5, 32>>>(workspace, values.data(), continued.get());
  EXPECT_THAT([&] { workspace.check(); }, throws<std::invalid_argument>("only for its block"));
}

TEST_F(nested, an_empty_array_has_no_peak) {
  const gf::nested_workspace workspace;
  peak_of_nothing<<<1, 1>>>(workspace, nullptr);
  EXPECT_THAT([&] { workspace.check(); }, throws<std::invalid_argument>("empty array"));
}

TEST_F(nested, faults_name_their_cause_and_leave_the_gpu_working) {
  const auto values = on_gpu(std::vector{INT64_MAX, INT64_MAX});
  const gf::stream_local<int> continued;
  const auto making = [&](mistake what, int blocks = 1) {
    return [&, what, blocks] {
      const gf::nested_workspace workspace;
      misuse<<<blocks, 1>>>(workspace, what, values.data(), continued.get());
      workspace.check();
    };
  };
  EXPECT_THAT(making(mistake::shared_memory), throws<std::invalid_argument>("in global memory"));
  EXPECT_THAT(making(mistake::negative_size), throws<std::invalid_argument>("0 to 2^43 values"));
  EXPECT_THAT(making(mistake::overflow, 2), throws<std::invalid_argument>("more blocks than"));
  EXPECT_EQ(continued.read(), 0);
  EXPECT_THAT(making(mistake::twice), throws<std::invalid_argument>("only one call"));
  EXPECT_THAT(making(mistake::overflow), throws<std::overflow_error>("does not fit"));
  EXPECT_THAT(making(mistake::flood), throws<gf::gpu_error>("pending launches"));
  EXPECT_EQ(gf::reduce(gf::recursive{}, gf::range(values.data(), values.data() + 1), gf::sum{}), INT64_MAX);
}

}  // namespace
}  // namespace kernel_tests
