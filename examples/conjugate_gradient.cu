// conjugate_gradient [SIDE]: solves Poisson's equation on SIDE x SIDE points, on five grids.
#include "conjugate_gradient.cuh"

#include <iomanip>

#include "example.cuh"

namespace gf = gridfold;

namespace {

void program(const example::arguments& given) {
  const auto side = static_cast<int>(std::min<int64_t>(given.number(0, 100), 20'000));
  const solver::poisson problem(side, side);
  const int64_t n = problem.view().n;
  thrust::device_vector<double> x(n);
  thrust::device_vector<double> work(3 * n);
  const gf::stream_local<gf::grid_scratch> scratch;
  const gf::stream_local<solver::progress> done;

  const gf::launch_options grids[] = {{.threads = 1024, .blocks = 1},
                                      {.threads = 33, .blocks = 7},
                                      {.threads = 768, .blocks_per_processor = 1},
                                      {.threads = 256},
                                      {.threads = 32}};
  for (const gf::launch_options& grid : grids) {
    const int blocks = gf::launch_cooperative(solver::conjugate_gradient, grid, problem.view(), example::raw(x),
                                              example::raw(work), 100'000, 1e-10, scratch.get(), done.get());
    const auto [iterations, squared_residual] = done.read();
    const auto solution = example::on_host(x);
    std::cout << blocks << " blocks of " << grid.threads.x << ": " << iterations << " iterations, residual "
              << std::setprecision(17) << std::sqrt(squared_residual) << ", middle " << solution[n / 2]
              << ", fingerprint " << example::fingerprint(solution.data(), n) << '\n';
  }
}

}  // namespace

int main(int argc, char** argv) { return example::run(argc, argv, program); }
