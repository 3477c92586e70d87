// Holding built-in operations inside a kernel to the oracle.
#pragma once

#include "kernel/scopes.cuh"
#include "support/patterns.hpp"
#include "support/typed.hpp"

namespace kernel_tests {

/// Calls `use(part, type, bits)` for each single result within `result`.
template <class Operation, class Result, class Use>
void for_each_result(const Operation& op, Result result, Use use) {
  const auto one = [&](const auto& task) {
    uint64_t bits = 0;
    std::memcpy(&bits, task.to.address, size_of(task.to.type));
    use(task.op, support::oracle_type(task.to.type), bits);
  };
  gf::detail::unbundle([&](const auto&... typed) { (one(typed.untyped), ...); }, gf::detail::tasks_of(op, &result));
}

/// Returns whether some result does not fit its type.
template <class Operation, class Result>
bool expect_right(const Operation& op, const Result& result, const oracle::problem& given) {
  const oracle::solution truth(given);
  bool overflows = false;
  for_each_result(op, result, [&]<class Part>(const Part& part, const oracle::number_type& to, uint64_t bits) {
    SCOPED_TRACE(Part::name);
    if (Part::id == gf::operation::logsumexp) {
      if (given.x.size() <= 5000) EXPECT_LE(truth.logsumexp_error(to, bits), 4) << std::hex << bits;
    } else if (Part::id == gf::operation::prod && given.type.is_float()) {
      EXPECT_LE(truth.prod_error(to, bits), 0.5 + std::ldexp(static_cast<double>(given.x.size()), to.precision - 53));
    } else {
      const oracle::answer expected = truth.exact(support::oracle_name<Part>(), to, support::correction_of(part));
      overflows |= !expected;
      EXPECT_EQ(bits, expected.value_or(bits));
    }
  });
  return overflows;
}

template <class Operation, class Result>
std::vector<uint64_t> bits_in(const Operation& op, const Result& result) {
  std::vector<uint64_t> all;
  for_each_result(op, result, [&](const auto&, const auto&, uint64_t bits) { all.push_back(bits); });
  return all;
}

template <class Scope, class Body>
void check_launch(Body body, const shape& launch, support::pattern kind, uint64_t seed) {
  using T = typename Body::value;
  std::mt19937_64 random(seed);
  const oracle::number_type& type = support::oracle_type(gf::dtype_of<T>);
  const int64_t size = Scope::size(launch);
  if (size < 1) FAIL() << "a group has no threads";
  const uint64_t longest[] = {3, static_cast<uint64_t>(size), std::min<uint64_t>(20 * size, 50'000)};
  body.count = Body::one_each ? size : static_cast<int64_t>(random() % (longest[random() % 3] + 1));
  SCOPED_TRACE(testing::Message() << launch << ", " << type.name << ", pattern " << static_cast<int>(kind) << ", "
                                  << body.count << " values, seed " << seed);

  // Groups take turns at a few problems, so that neighbours differ and the oracle has little to do.
  std::vector<oracle::problem> problems;
  oracle::problem all{type, {}};
  for (int64_t group = 0; group < Scope::groups(launch); ++group) {
    if (group < 5) {
      problems.push_back(
          {type, draw(type, kind, body.count, random), draw(type, kind, Body::is_paired ? body.count : 0, random)});
    }
    all.x.insert(all.x.end(), problems[group % 5].x.begin(), problems[group % 5].x.end());
    all.y.insert(all.y.end(), problems[group % 5].y.begin(), problems[group % 5].y.end());
  }
  const auto x = support::upload<T>(all.x);
  const auto y = support::upload<T>(all.y);
  body.x = x.get();
  body.y = y.get();
  const auto got = run_in<Scope>(launch, body);

  bool overflows = false;
  for (size_t group = 0; group < problems.size(); ++group)
    overflows |= expect_right(body.op, got.of_thread[group * size].value, problems[group]);
  ASSERT_EQ(got.seen, overflows ? gf::fault::overflow : gf::fault::none);
  for (int64_t thread = 0; thread < std::ssize(got.of_thread); thread += Body::all_get_it ? 1 : size) {
    ASSERT_EQ(bits_in(body.op, got.of_thread[thread].value),
              bits_in(body.op, got.of_thread[thread / size % 5 * size].value))
        << "thread " << thread;
  }
}

/// Every pattern in every one of the scope's launches.
template <class Scope, class Body>
void check_against_oracle(const Body& body) {
  uint64_t seed = support::first_seed();
  for (const shape& launch : Scope::shapes()) {
    for (int kind = is_brief() ? seed % 7 : 0; kind < support::pattern_count; kind += is_brief() ? 7 : 1) {
      check_launch<Scope>(body, launch, static_cast<support::pattern>(kind), ++seed);
      if (testing::Test::HasFailure()) return;
    }
  }
}

}  // namespace kernel_tests
