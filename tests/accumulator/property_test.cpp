// However values reach an accumulator, its results are the oracle's and its saved form is the same.
#include <barrier>
#include <numeric>
#include <thread>

#include <gmock/gmock.h>

#include "accumulator/stream.hpp"
#include "support/float_modes.hpp"

namespace support {
namespace {

namespace gf = gridfold;
using gf::dynamic::accumulator;

void for_streams(int cases, const std::function<void(const drawn_stream&, std::mt19937_64&)>& check) {
  if (std::getenv("GRIDFOLD_BRIEF") != nullptr) cases /= 10;
  for (int i = 0; i < cases && !testing::Test::HasFailure(); ++i) {
    std::mt19937_64 random(first_seed() + i);
    const oracle::number_type& type = oracle::all_types()[i % oracle::all_types().size()];
    const auto rows = static_cast<int64_t>(1 + random() % std::array{5, 70, 1200, 40'000}[i % 23 == 0 ? 3 : i % 3]);
    const drawn_stream stream(type, static_cast<pattern>(random() % pattern_count), rows, random);
    SCOPED_TRACE("case " + std::to_string(i) + ": " + type.name + ", operations " +
                 std::to_string(stream.kind().operations));
    check(stream, random);
  }
}

void expect_as_one_chunk(const drawn_stream& stream, const accumulator& totals, std::mt19937_64& random) {
  accumulator whole(stream.kind());
  stream.add(whole, false, 0, stream.rows(), false, random);
  EXPECT_TRUE(!stream.is_exact() || totals.to_bytes() == whole.to_bytes());
}

TEST_P(accumulators, chunks_in_any_order_merged_and_saved_give_the_oracles_results) {
  for_streams(1300, [](const drawn_stream& stream, std::mt19937_64& random) {
    const auto somewhere = [&] { return GetParam() && random() % 4 != 0; };
    const std::vector<int64_t> cuts = draw_cuts(stream.rows(), 5, random);
    std::vector<size_t> order(cuts.size() - 1);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, random);
    std::vector parts(1 + random() % 3, accumulator(stream.kind()));
    for (const size_t i : order)
      stream.add(parts[random() % parts.size()], somewhere(), cuts[i], cuts[i + 1], true, random);
    for (size_t i = 1; i < parts.size(); ++i) {
      const next_float_modes modes;
      parts[0].merge(i == 1 ? accumulator::from_bytes(parts[i].to_bytes()) : parts[i]);
    }
    stream.expect_right(parts[0], somewhere());
    expect_as_one_chunk(stream, parts[0], random);
    stream.expect_right(accumulator::from_bytes(parts[0].to_bytes()), false);
  });
}

/// Ranks that are threads. Unlike a real engine, it notices collectives that do not match.
class thread_rank : public gf::communicator {
 public:
  struct world {
    explicit world(int ranks) : meeting(ranks), posts(ranks) {}
    std::barrier<> meeting;
    std::vector<std::vector<int64_t>> posts;
  };

  thread_rank(world& shared, int rank, bool on_gpu) : world_(shared), rank_(rank), on_gpu_(on_gpu) {}

  int size() const override { return static_cast<int>(world_.posts.size()); }
  std::optional<gf::gpu> executor() const override { return on_gpu_ ? std::optional(gf::gpu{}) : std::nullopt; }

  void sum(int64_t* words, int64_t count) override {
    const std::vector<int64_t> all = exchange(words, count);
    std::vector<uint64_t> sums(count);
    for (size_t i = 0; i < all.size(); ++i) sums[i % count] += all[i];
    copy_bytes(on_gpu_, words, sums.data(), count * sizeof(int64_t));
  }

  void gather(const int64_t* mine, int64_t* all, int64_t count) override {
    copy_bytes(on_gpu_, all, exchange(mine, count).data(), size() * count * sizeof(int64_t));
  }

  int collectives = 0;

 private:
  std::vector<int64_t> exchange(const int64_t* mine, int64_t count) {
    ++collectives;
    world_.posts[rank_].resize(count);
    copy_bytes(on_gpu_, world_.posts[rank_].data(), mine, count * sizeof(int64_t));
    world_.meeting.arrive_and_wait();
    std::vector<int64_t> all;
    for (const std::vector<int64_t>& post : world_.posts) {
      EXPECT_EQ(std::ssize(post), count);
      all.insert(all.end(), post.begin(), post.end());
    }
    world_.meeting.arrive_and_wait();
    return all;
  }

  world& world_;
  int rank_;
  bool on_gpu_;
};

/// Returns how many collectives each rank made.
int all_reduce(std::vector<accumulator>& ranks, bool on_gpu,
               const std::function<void(accumulator&, thread_rank&)>& call = &accumulator::all_reduce) {
  thread_rank::world world(static_cast<int>(ranks.size()));
  std::vector<int> collectives(ranks.size());
  {
    std::vector<std::jthread> threads;
    threads.reserve(ranks.size());
    for (int rank = 0; rank < std::ssize(ranks); ++rank) {
      threads.emplace_back([&, rank] {
        thread_rank engine(world, rank, on_gpu);
        call(ranks[rank], engine);
        collectives[rank] = engine.collectives;
      });
    }
  }
  EXPECT_THAT(collectives, testing::Each(collectives[0]));
  return collectives[0];
}

TEST_P(accumulators, every_rank_gets_the_oracles_results) {
  for_streams(400, [](const drawn_stream& stream, std::mt19937_64& random) {
    const auto somewhere = [&] { return GetParam() && random() % 4 != 0; };
    const std::vector<int64_t> cuts = draw_cuts(stream.rows(), random() % 20 == 0 ? 70 : 4, random);
    const bool gives_start = random() % 2 == 0;
    std::vector ranks(cuts.size() - 1, accumulator(stream.kind()));
    for (size_t i = 0; i < ranks.size(); ++i) {
      if (cuts[i] < cuts[i + 1])
        stream.add(ranks[gives_start ? ranks.size() - 1 - i : i], somewhere(), cuts[i], cuts[i + 1], gives_start,
                   random);
    }
    ranks.insert(ranks.begin() + static_cast<int64_t>(random() % (ranks.size() + 1)), accumulator(stream.kind()));
    all_reduce(ranks, somewhere());
    const accumulator& one = ranks[random() % ranks.size()];
    stream.expect_right(one, somewhere());
    expect_as_one_chunk(stream, one, random);
    for (const accumulator& each : ranks) EXPECT_TRUE(each.to_bytes() == one.to_bytes());
  });
}

accumulator holding(gf::operation op, const std::vector<double>& row, bool by_columns) {
  accumulator made({bit_of(op), gf::dtype::float64, by_columns});
  made.add(gf::cpu{},
           {{gf::dtype::float64, row.data(), std::ssize(row)}, gf::detail::row_major({1, std::ssize(row)}), {}});
  return made;
}

TEST_P(accumulators, ranks_that_differ_all_get_an_error_and_keep_what_they_had) {
  using enum gf::operation;
  const std::vector<std::pair<accumulator, accumulator>> pairs = {
      {holding(sum, {1}, false), holding(mean, {1}, false)},
      {holding(sum, {1}, false), holding(argmax, std::vector(500, 1.0), true)},
      {holding(sum, {1}, false), accumulator({bit_of(sum), gf::dtype::float32})},
      {holding(sum, {1, 2}, true), holding(sum, {1, 2, 3}, true)},
      {holding(var, {1}, true), holding(var, std::vector(500, 1.0), true)}};
  for (const auto& [usual, odd] : pairs) {
    std::vector ranks{usual, accumulator(usual.kind()), usual, odd};
    all_reduce(ranks, GetParam(), [](accumulator& mine, thread_rank& engine) {
      const std::vector<std::byte> before = mine.to_bytes();
      EXPECT_THROW((mine.all_reduce(engine), mine.to_bytes()), std::invalid_argument);
      EXPECT_TRUE(mine.to_bytes() == before);
    });
  }
}

TEST_P(accumulators, a_rank_that_has_not_seen_its_error_leaves_none_waiting) {
  std::vector ranks{holding(gf::operation::sum, {1}, false), holding(gf::operation::mean, {1}, false)};
  all_reduce(ranks, GetParam(), [&](accumulator& mine, thread_rank& engine) {
    const auto looks_at_once = [&] { return mine.all_reduce(engine), mine.to_bytes(); };
    if (&mine == ranks.data() || !engine.executor()) {
      EXPECT_THROW(looks_at_once(), std::invalid_argument);
    } else {
      mine.all_reduce(engine);
    }
    EXPECT_THROW(looks_at_once(), std::invalid_argument);
  });
}

TEST_P(accumulators, a_sum_takes_one_collective) {
  for (const double value : {0.1, -1e300, 5e-324}) {
    std::vector ranks(3, holding(gf::operation::sum, {value}, false));
    EXPECT_EQ(all_reduce(ranks, GetParam()), 1) << value;
    EXPECT_TRUE(ranks[1].to_bytes() == holding(gf::operation::sum, {value, value, value}, false).to_bytes());
  }
}

TEST_P(accumulators, columns_too_many_for_one_message) {
  std::vector<double> row(600'000);
  std::iota(row.begin(), row.end(), 0);
  std::vector ranks{holding(gf::operation::argmax, std::vector(row.size(), 599'998.5), true),
                    holding(gf::operation::argmax, row, true), holding(gf::operation::argmax, row, true)};
  accumulator expected = ranks[0];
  expected.merge(ranks[1]);
  expected.merge(ranks[2]);
  EXPECT_GE(all_reduce(ranks, GetParam()), 3);
  EXPECT_TRUE(ranks[2].to_bytes() == expected.to_bytes());
}

}  // namespace
}  // namespace support
