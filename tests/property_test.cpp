// Seeded data of every kind, on every back end, against the oracle.
#include <set>

#include "support/contract.hpp"
#include "support/patterns.hpp"

namespace support {
namespace {

struct variation {
  bool paired;
  bool masked;
};

void check_case(const backend& where, const oracle::number_type& type, pattern kind, int64_t size, uint64_t seed,
                variation how) {
  std::mt19937_64 random(seed);
  oracle::problem given{type, generate(type, kind, size, random)};
  given.skip_nan = random() % 2 == 0;
  if (how.paired)
    given.y = generate(type, random() % 2 == 0 ? kind : static_cast<pattern>(random() % pattern_count), size, random);
  if (how.masked) {
    const uint64_t kept_in_64 = random() % 3 == 0 ? random() % 2 * 63 : random() % 64;
    for (int64_t i = 0; i < size; ++i) given.mask.push_back(random() % 64 < kept_in_64 ? 1 << random() % 8 : 0);
  }
  const int skew = random() % 2 == 0 ? 0 : static_cast<int>(random() % 17);
  SCOPED_TRACE(testing::Message() << type.name << ", pattern " << static_cast<int>(kind) << ", size " << size
                                  << ", seed " << seed << ", skew " << skew << ", skip " << given.skip_nan
                                  << ", masked " << how.masked);
  check_against_oracle(where, given, skew, seed);
}

void check_every_pattern(const backend& where, const std::vector<oracle::number_type>& types, int rounds,
                         uint64_t max_size) {
  uint64_t seed = first_seed() + max_size;
  for (const auto& type : types) {
    for (int kind = 0; kind < pattern_count; ++kind) {
      for (int round = 0; round < rounds; ++round) {
        std::mt19937_64 random(~++seed);
        const auto size = static_cast<int64_t>(1 + random() % max_size);
        const variation how{(round + kind) % 3 == 2, random() % 4 == 0};
        ASSERT_NO_FATAL_FAILURE(check_case(where, type, static_cast<pattern>(kind), size, seed, how));
      }
    }
  }
}

TEST_P(contract, few_values) { check_every_pattern(GetParam(), types(), 24, 6); }
TEST_P(contract, hundreds_of_values) { check_every_pattern(GetParam(), types(), 6, 700); }
TEST_P(contract, several_blocks_of_values) { check_every_pattern(GetParam(), types(), 3, 40000); }

// Short enough to run under compute-sanitizer.
TEST_P(contract, one_case_of_each_pattern) { check_every_pattern(GetParam(), types(), 1, 70000); }

// Packs, batches, tiles, blocks, vector steps and CPU blocks all end at a power of two.
TEST_P(contract, lengths_around_every_boundary) {
  std::set<int64_t> sizes;
  for (int64_t power = 1; power <= 1 << 16; power *= 2) sizes.insert({power - 1, power, power + 1});
  uint64_t seed = first_seed();
  for (const auto& type : types()) {
    for (const int64_t size : sizes) {
      ++seed;
      ASSERT_NO_FATAL_FAILURE(
          check_case(GetParam(), type, pattern::normal, size, seed, {seed % 4 == 0, seed % 5 == 0}));
    }
  }
}

// One band after another, on both sides of the width at which registers stop being exact and the redo takes over.
TEST_P(contract, bands_of_exponents_around_the_redo) {
  uint64_t seed = first_seed();
  for (const auto& type : types()) {
    for (int round = 0; round < 60 && type.is_float(); ++round) {
      ASSERT_NO_FATAL_FAILURE(check_case(GetParam(), type, pattern::band, 6000, ++seed, {round % 3 == 0, false}));
    }
  }
}

// Full mantissas of one sign fill the same cells as fast as can be, and a NaN in every batch keeps them in the table.
TEST_P(contract, cells_carry_before_they_overflow) {
  for (const auto& type : types()) {
    if (!type.is_float()) continue;
    for (const uint64_t sign : {uint64_t{0}, type.sign()}) {
      oracle::problem given{type, std::vector<uint64_t>(150000, sign | (bits_near(type, 2) - 1)), {}, {}, true};
      for (size_t i = 0; i < given.x.size(); i += 8) given.x[i] = type.nan();
      SCOPED_TRACE(type.name);
      ASSERT_NO_FATAL_FAILURE(check_against_oracle(GetParam(), given, 0, sign));
    }
  }
}

TEST_P(contract, logsumexp_is_within_four_ulps_near_zero) {
  std::mt19937_64 random(first_seed());
  for (const auto& type : types()) {
    for (int round = 0; round < 400 && type.is_float(); ++round) {
      const double depth = std::ldexp(1.0, static_cast<int>(random() % 13) - 3);
      const double peak = round % 2 == 0 ? 0 : -std::uniform_real_distribution<>(0, 2)(random);
      oracle::problem given{type, {bits_near(type, peak)}};
      for (uint64_t more = 1 + random() % 5; more > 0; --more) {
        given.x.push_back(bits_near(type, peak - depth * std::uniform_real_distribution<>(0.5, 1.5)(random)));
      }
      const oracle::answer got = placed_problem(GetParam(), given).ask("logsumexp", type.name);
      ASSERT_LE(oracle::solution(given).logsumexp_error(type, got.value_or(0)), 4) << type.name << ", round " << round;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(on, contract, testing::ValuesIn(backends()), testing::PrintToStringParamName());

}  // namespace
}  // namespace support
