// For mpirun, with any number of ranks. They share GPU 0, if there is one.
#include "gridfold/ranks/mpi.hpp"

#include <gmock/gmock.h>

#include "accumulator/stream.hpp"

namespace support {
namespace {

namespace gf = gridfold;

int my_rank = 0;
int rank_count = 0;

TEST_P(accumulators, mpi_ranks_get_the_oracles_results) {
  for (int i = 0; i < 130; ++i) {
    std::mt19937_64 random(first_seed() + i);
    const oracle::number_type& type = oracle::all_types()[i % oracle::all_types().size()];
    const drawn_stream stream(type, static_cast<pattern>(random() % pattern_count), 1 + i * i % 200, random);
    std::vector<int64_t> cuts = draw_cuts(stream.rows(), rank_count - 1, random);
    cuts.resize(rank_count + 1, stream.rows());
    gf::dynamic::accumulator mine(stream.kind());
    if (cuts[my_rank] < cuts[my_rank + 1])
      stream.add(mine, GetParam(), cuts[my_rank], cuts[my_rank + 1], i % 2 == 0, random);
    gf::all_reduce(mine, MPI_COMM_WORLD);
    stream.expect_right(mine, GetParam());
  }
}

TEST(mpi, ranks_that_differ_all_get_the_cause) {
  if (rank_count == 1) GTEST_SKIP() << "one rank";
  const std::vector<float> values(1000, 1);
  const bool is_last = my_rank == rank_count - 1;
  const auto expect_cause = [](auto totals, const char* cause) {
    EXPECT_THAT([&] { gf::all_reduce(totals, MPI_COMM_WORLD); },
                testing::ThrowsMessage<std::invalid_argument>(testing::HasSubstr(cause)));
  };
  using sum = gf::accumulator<gf::sum, float>;
  is_last ? expect_cause(gf::accumulator<gf::describe, float>(), "operation describe")
          : expect_cause(sum(), "operation describe");
  is_last ? expect_cause(gf::accumulator<gf::sum, int8_t>(), "type int8") : expect_cause(sum(), "type int8");
  gf::column_accumulator<gf::sum, float> columns;
  columns.add(gf::cpu{}, is_last ? gf::view(values, {1, 1000}) : gf::view(values, {1000, 1}));
  expect_cause(columns, "shape (1000)");

  sum afterwards;
  afterwards.add(gf::cpu{}, values);
  gf::all_reduce(afterwards, MPI_COMM_WORLD);
  EXPECT_EQ(afterwards.result(), 1000 * rank_count);
}

}  // namespace
}  // namespace support

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &support::my_rank);
  MPI_Comm_size(MPI_COMM_WORLD, &support::rank_count);
  testing::InitGoogleTest(&argc, argv);
  const int failed = RUN_ALL_TESTS();
  MPI_Finalize();
  return failed;
}
