// The arithmetic of exact sums inside a kernel, on simulated threads: whatever an enclosure decides is right, it
// decides ordinary data, and the totals are right always.
#include <gtest/gtest.h>

#include <numeric>

#include "gridfold/exact/window.hpp"
#include "gridfold/ops/job.hpp"
#include "support/patterns.hpp"
#include "support/typed.hpp"

namespace {

using namespace gridfold;
using namespace gridfold::detail;
using support::pattern;

/// The sum of the threads' ranges: as a block finds it, or as a grid's counters do if they can hold it.
template <class Range>
enclosed sum_of(const std::vector<Range>& parts, bool by_window) {
  const auto lower_end = [&](bool negated) {
    Range end{0};
    for (int place = 0; place < window::digits; ++place) {
      int64_t digits = 0;
      for (const Range& part : parts) digits += window::digit(negated ? -part : part, place);
      end = end + Range{window::worth(digits, place)};
    }
    return end;
  };
  const auto plain = static_cast<enclosed>(std::accumulate(parts.begin(), parts.end(), Range{}));
  const bool fits = std::ranges::all_of(parts, [](Range part) { return window::holds(part); });
  if (!by_window || !fits || to_bits(plain.head) == to_bits(-0.0)) return plain;
  const Range counted = window::between(lower_end(false), lower_end(true));
  return window::blurs(counted) ? plain : static_cast<enclosed>(counted);
}

struct way {
  size_t threads;
  bool by_window = false;
  bool by_intervals = false;
};

template <class T, int Factors>
struct simulated_sum {
  sum_summary summary{};
  typename running_sum<T, Factors>::total total{};

  /// With a thread for each value, threads take the way that has no accumulator.
  simulated_sum(const std::vector<uint64_t>& x, const std::vector<uint64_t>& y, way how) {
    const size_t threads = how.threads;
    const auto value = [](uint64_t bits) { return from_bytes<T>(&bits); };
    std::vector<enclosed> parts;
    std::vector<interval> intervals;
    for (size_t thread = 0; thread < threads; ++thread) {
      running_sum<T, Factors> mine;
      for (size_t i = thread; i < x.size(); i += threads) mine.add(value(x[i]), value(y[i]));
      const sum_summary part =
          threads == x.size() ? mine.summary_of(value(x[thread]), value(y[thread])) : mine.summary();
      parts.push_back(part.sum);
      intervals.push_back(interval::around(part.sum));
      summary.terms += part.terms;
      decltype(total) exact;
      mine.find_total(exact);
      total.merge(exact);
    }
    total.finite.settle();
    summary.sum = how.by_intervals ? sum_of(intervals, how.by_window) : sum_of(parts, how.by_window);
  }
};

struct score {
  int asked = 0;
  int decided = 0;
};

template <class T>
void check(const oracle::problem& given, way how, score& so_far) {
  using encoding = encoding_of<T>;
  using first = sum_statistic<encoding>;
  using second = products_statistic<encoding>;
  const simulated_sum<T, 1> sums(given.x, given.x, how);
  const simulated_sum<T, 2> products(given.x, given.y.empty() ? given.x : given.y, how);
  const auto summaries =
      record<entry<first, sum_summary>, entry<second, sum_summary>>::of(sums.summary, products.summary);
  const auto totals = decltype(totals_of(type_list<first, second>{}))::of(sums.total, products.total);
  const oracle::solution truth(given);

  const auto ask = [&]<class Operation>(Operation op) {
    for (const dtype to : {dtype_of<default_result<Operation::yields, T>>, dtype::float32, dtype::float64}) {
      SCOPED_TRACE(std::string(Operation::name) + " to " + name_of(to));
      const oracle::answer expected =
          truth.exact(support::oracle_name<Operation>(), support::oracle_type(to), support::correction_of(op));
      uint64_t bits = 0;
      status faults;
      const auto answer = [&] {
        return std::exchange(faults.seen, fault::none) == fault::none ? oracle::answer(bits) : std::nullopt;
      };
      ++so_far.asked;
      if (decide<encoding>(op, summaries, static_cast<double>(sums.summary.terms), {{&bits, to}, &faults})) {
        ++so_far.decided;
        EXPECT_EQ(answer(), expected);
      }
      op.template finish<encoding>(totals, {dtype_of<T>, false}, {{&bits, to}, &faults});
      EXPECT_EQ(answer(), expected);
    }
  };
  if (!given.y.empty()) return ask(dot{});
  ask(sum{});
  ask(mean{});
  ask(norm{});
  ask(var{});
  ask(stddev{1});
  ask(var{-0.5});
}

score check_pattern(dtype type, pattern kind, int rounds, uint64_t least_size, uint64_t most_size,
                    bool by_intervals = false) {
  score result;
  const oracle::number_type& described = support::oracle_type(type);
  for (int round = 0; round < rounds && !testing::Test::HasFailure(); ++round) {
    const uint64_t seed = support::first_seed() + most_size * 1000 + round;
    std::mt19937_64 random(seed);
    const auto size = static_cast<int64_t>(least_size + random() % (most_size - least_size));
    oracle::problem given{described, draw(described, kind, size, random)};
    if (round % 3 == 2) given.y = draw(described, kind, size, random);
    const size_t threads = random() % 3 == 0 && size > 0 ? size : 1 + random() % 40;
    SCOPED_TRACE(testing::Message() << described.name << ", pattern " << static_cast<int>(kind) << ", seed " << seed);
    visit(type,
          [&]<class T>(std::type_identity<T>) { check<T>(given, {threads, round % 2 == 0, by_intervals}, result); });
  }
  return result;
}

TEST(running_sum, is_right_on_every_pattern) {
  for (int type = 0; type < static_cast<int>(dtype::other); ++type) {
    for (int kind = 0; kind < support::pattern_count; ++kind) {
      check_pattern(static_cast<dtype>(type), static_cast<pattern>(kind), 150, 1, 6);
      check_pattern(static_cast<dtype>(type), static_cast<pattern>(kind), 60, 1, 40, true);
      check_pattern(static_cast<dtype>(type), static_cast<pattern>(kind), 18, 1, 700);
    }
  }
}

TEST(running_sum, decides_ordinary_data) {
  for (const dtype type : {dtype::bfloat16, dtype::float32, dtype::float64, dtype::int32}) {
    const score result = check_pattern(type, pattern::normal, 120, 2, 500);
    EXPECT_GE(result.decided, result.asked * 0.995) << name_of(type);
  }
}

TEST(running_sum, leaves_a_tie_with_a_hidden_remainder_to_the_total) {
  const oracle::number_type& type = oracle::type_named("float64");
  const auto bits = [&](double value) { return support::bits_near(type, value); };
  score result;
  check<double>({type, {bits(1), bits(0x1p-53), bits(0x1p-300)}}, {1}, result);
  EXPECT_LT(result.decided, result.asked);
}

}  // namespace
