// A dot product and a variance with the same bits on any number of ranks, beside MPI's own sum of doubles.
// mpirun -n 3 mpi_statistics
#include <cmath>
#include <cstdio>
#include <gridfold/ranks/mpi.hpp>
#include <numeric>

namespace gf = gridfold;

namespace {

constexpr int64_t size = 100'003;

/// Over 40 binades, and a function of the index alone.
double value_at(int64_t index) {
  return std::ldexp(static_cast<double>(index * index % 1999 - 999), static_cast<int>(index % 41) - 20) / 7;
}

void run(int rank, int ranks) {
  std::vector<double> x;
  std::vector<double> y;
  for (int64_t i = size * rank / ranks; i < size * (rank + 1) / ranks; ++i) {
    x.push_back(value_at(i));
    y.push_back(value_at(i + size));
  }

  gf::accumulator<gf::dot, double> product;
  product.add(gf::cpu{}, gf::zip(x, y));
  gf::all_reduce(product, MPI_COMM_WORLD);

  gf::accumulator<gf::var, double> spread;
  spread.add(gf::cpu{}, x);
  gf::all_reduce(spread, MPI_COMM_WORLD);

  double plain = std::inner_product(x.begin(), x.end(), y.begin(), 0.0);
  MPI_Allreduce(MPI_IN_PLACE, &plain, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0) std::printf("dot %a\nvar %a\nplain dot %a\n", product.result(), spread.result(), plain);
}

}  // namespace

int main(int argc, char** argv) try {
  int rank = 0;
  int ranks = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  run(rank, ranks);
  return MPI_Finalize();
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return MPI_Abort(MPI_COMM_WORLD, 1);
}
