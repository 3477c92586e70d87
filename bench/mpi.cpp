// gridfold-bench-mpi: an exact all-reduce beside MPI's own of one double, in group "stream". Run it under mpirun.
#include "gridfold/ranks/mpi.hpp"

#include <CLI/CLI.hpp>
#include <random>

#include "report.hpp"

namespace bench {
namespace {

namespace gf = gridfold;

class counted final : public gf::communicator {
 public:
  int size() const override { return engine_.size(); }

  void sum(int64_t* words, int64_t count) override {
    note(count);
    engine_.sum(words, count);
  }

  void gather(const int64_t* mine, int64_t* all, int64_t count) override {
    note(count);
    engine_.gather(mine, all, count);
  }

  int collectives = 0;
  int64_t bytes = 0;

 private:
  void note(int64_t count) {
    ++collectives;
    bytes += count * static_cast<int64_t>(sizeof(int64_t));
  }

  gf::mpi_communicator engine_{MPI_COMM_WORLD};
};

template <class Call>
double microseconds(Call call) {
  constexpr int calls = 20'000;
  MPI_Barrier(MPI_COMM_WORLD);
  const double begin = MPI_Wtime();
  for (int i = 0; i < calls; ++i) call();
  return (MPI_Wtime() - begin) / calls * 1e6;
}

template <class T>
std::vector<T> values_of(int rank) {
  std::mt19937 random(rank);
  std::vector<T> values(1000);
  for (T& value : values) value = std::normal_distribution<T>()(random);
  return values;
}

/// Each call starts from a copy of the rank's own totals, and is timed with that.
template <class Operation, class T>
void measure(const report& out, const std::string& op, std::optional<double> target) {
  int rank = 0;
  counted ranks;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const std::string name =
      "MPI all-reduce, " + std::to_string(ranks.size()) + " ranks, " + name_of(gf::dtype_of<T>) + " " + op;
  if (!out.wants("stream", name)) return;
  gf::accumulator<Operation, T> mine;
  gf::accumulator<Operation, T> expected;
  mine.add(gf::cpu{}, values_of<T>(rank));
  for (int each = 0; each < ranks.size(); ++each) expected.add(gf::cpu{}, values_of<T>(each));
  auto all = mine;
  all.all_reduce(ranks);

  std::vector<double> ours;
  std::vector<double> plain;
  for (int round = 0; round < 15; ++round) {
    ours.push_back(microseconds([&] { gf::all_reduce(all = mine, MPI_COMM_WORLD); }));
    plain.push_back(microseconds([] {
      double sum = 1;
      MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }));
  }
  require_right(all.to_bytes() == expected.to_bytes(), name);
  if (rank != 0) return;
  out.add({"stream", name, median(ours), "one double", median(plain), target, 0});
  out.note("         collectives: " + std::to_string(ranks.collectives) +
           "; bytes from each rank: " + std::to_string(ranks.bytes));
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  CLI::App app{"Times an exact all-reduce. Run it under mpirun."};
  bool json = false;
  std::string filter;
  app.add_flag("--json", json, "Print a JSON object for each row");
  app.add_option("--filter", filter, "Run the rows whose group and name match this regular expression");
  CLI11_PARSE(app, argc, argv);

  MPI_Init(&argc, &argv);
  const bench::report out(json, filter);
  bench::measure<gridfold::sum, float>(out, "sum", 1 / 3.0);
  bench::measure<gridfold::sum, double>(out, "sum", 1 / 3.0);
  bench::measure<gridfold::var, double>(out, "var", {});
  bench::measure<gridfold::describe, double>(out, "describe", {});
  return MPI_Finalize();
} catch (const std::exception& error) {
  std::cerr << "gridfold-bench-mpi: " << error.what() << '\n';
  return MPI_Abort(MPI_COMM_WORLD, 1);
}
