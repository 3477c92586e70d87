// The CPU executor: templates, threads, fork and floating-point modes.
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <deque>
#include <numeric>
#include <thread>

#include "support/float_modes.hpp"
#include "template_tests.hpp"

namespace template_tests {

INSTANTIATE_TYPED_TEST_SUITE_P(cpu, templates, gf::cpu);

namespace {

TEST(cpu, results_do_not_depend_on_the_number_of_threads) {
  std::mt19937 random(2);
  const auto values =
      tabulate<float>(2000003, [&](int64_t) { return std::normal_distribution<float>(1, 0.01F)(random); });
  const auto ops = gf::fuse(gf::var{}, gf::argmax{}, gf::prod{}, gf::plus{}, gf::logsumexp{});
  const auto alone = gf::reduce(gf::cpu{1}, values, ops);
  for (const int threads : {0, 2, 3, 7}) EXPECT_EQ(gf::reduce(gf::cpu{threads}, values, ops), alone) << threads;
}

// The first attempt rounds blocks like these, and the answers lie within what it loses.
TEST(cpu, an_undecided_first_attempt_is_redone_exactly) {
  std::vector<double> cancelling(8192, 0x1p200);
  for (size_t i = 0; i < cancelling.size(); i += 2) cancelling[i] = -cancelling[i];
  cancelling[100] = cancelling[101] = 0x1p-100;
  EXPECT_EQ(gf::reduce(gf::cpu{}, cancelling, gf::sum{}), 0x1p-99);

  std::vector<float> past_a_tie(8192);
  past_a_tie[0] = 0x1p24F;
  past_a_tie[1] = 1;
  past_a_tie[64] = 0x1p-100F;
  EXPECT_EQ(gf::reduce(gf::cpu{}, past_a_tie, gf::sum{}), 0x1p24F + 2);

  EXPECT_EQ(gf::reduce(gf::cpu{}, std::vector(8192, 1.1), gf::var{}), 0);
  EXPECT_EQ(gf::reduce<float>(gf::cpu{}, std::vector(8192, 1.1e140), gf::var{}), 0);
}

TEST(cpu, takes_any_random_access_range) {
  const std::deque<double> scattered(5000, 0.1);
  const double plain_array[] = {1e100, 1, -1e100};
  EXPECT_EQ(gf::reduce(gf::cpu{}, scattered, gf::sum{}), 500);
  EXPECT_EQ(gf::reduce(gf::cpu{}, plain_array, gf::sum{}), 1);
  EXPECT_EQ(gf::reduce(gf::cpu{}, std::vector<bool>{true, false, true}, gf::sum{}), 2);
}

TEST(cpu, the_callers_float_modes_neither_matter_nor_change) {
  const std::vector<float> values(600000, 0x1p-149F);
  const std::vector<double> thirds = {1, 0x1p-54, 0, 0.1};
  const auto ops = gf::fuse(gf::sum{}, gf::stddev{}, gf::logsumexp{});
  const auto expected = gf::reduce(gf::cpu{}, thirds, ops);
  for (int turn = 0; turn < 8; ++turn) {
    const auto [tiny, got] = [&] {
      const support::next_float_modes modes;
      return std::pair(gf::reduce(gf::cpu{2}, values, gf::sum{}), gf::reduce(gf::cpu{}, thirds, ops));
    }();
    EXPECT_EQ(tiny, 600000 * 0x1p-149F);
    EXPECT_EQ(got, expected);
  }
}

TEST(cpu, an_exception_in_a_map_reaches_the_caller) {
  const auto values = gf::map(gf::range(counter{0}, counter{1000000}), [](int64_t i) {
    if (i == 900000) throw std::domain_error("from the map");
    return i;
  });
  EXPECT_THROW(gf::reduce(gf::cpu{2}, values, gf::sum{}), std::domain_error);
}

TEST(cpu, a_watcher_stops_a_call_that_would_take_hours) {
  struct impatient : gf::watcher {
    std::atomic<int> polls = 0;
    void poll() override {
      if (++polls >= 5) throw std::domain_error("enough");
    }
  };
  const double one = 1;
  const auto endless = gf::view(&one, {int64_t{1} << 36, 64}, {0, 0});
  impatient whole;
  impatient columns;
  EXPECT_THROW(gf::reduce(gf::cpu{2, &whole}, endless, gf::sum{}), std::domain_error);
  EXPECT_THROW(gf::reduce(gf::cpu{2, &columns}, gf::over_axes(endless, {0}), gf::sum{}), std::domain_error);
}

TEST(cpu, a_sequence_is_read_in_bounded_pieces) {
  constexpr int64_t size = 3'000'001;
  const auto read = [](int64_t first, int64_t count, void* to) {
    EXPECT_LE(count * 4, gf::dynamic::sequence::most_bytes);
    std::iota(static_cast<int32_t*>(to), static_cast<int32_t*>(to) + count, first);
  };
  int64_t sum = 0;
  int64_t peak = 0;
  const gf::dynamic::request requests[] = {{gf::operation::sum, {&sum, gf::dtype::int64}},
                                           {gf::operation::argmax, {&peak, gf::dtype::int64}}};
  gf::dynamic::reduce(gf::cpu{3}, gf::dynamic::sequence{gf::dtype::int32, size, read}, requests);
  EXPECT_EQ(sum, size * (size - 1) / 2);
  EXPECT_EQ(peak, size - 1);
}

TEST(cpu, a_forked_child_works) {
  const std::vector<float> ones(1 << 21, 1);
  ASSERT_EQ(gf::reduce(gf::cpu{2}, ones, gf::sum{}), 1 << 21);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(gf::reduce(gf::cpu{2}, ones, gf::sum{}) == 1 << 21 ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(cpu, calls_from_several_threads_are_independent) {
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int k = 0; k < 4; ++k) {
    threads.emplace_back([k] {
      const std::vector<float> values((1 << 20) + k, static_cast<float>(k + 1));
      for (int run = 0; run < 20; ++run) EXPECT_EQ(gf::reduce(gf::cpu{}, values, gf::sum{}), ((1 << 20) + k) * (k + 1));
    });
  }
}

}  // namespace
}  // namespace template_tests
