#include <CLI/CLI.hpp>
#include <iostream>

#include "gridfold/system.hpp"
#include "report.hpp"

int main(int argc, char** argv) try {
  CLI::App app{"Times gridfold beside its peers, and checks every result. A ratio above 1 means gridfold is faster."};
  bool json = false;
  std::string filter;
  uint64_t seed = 1;
  std::string cpu_target = gridfold::cpu_targets().front();
  app.add_flag("--json", json, "Print a JSON object for each row");
  app.add_option("--filter", filter, "Run the rows whose group and name match this regular expression");
  app.add_option("--seed", seed, "What the sweep draws its cases from")->capture_default_str();
  app.add_option("--cpu-target", cpu_target, "The CPU's instruction set")
      ->check(CLI::IsMember(gridfold::cpu_targets()));
  CLI11_PARSE(app, argc, argv);

  const bench::report out(json, filter);
  const gridfold::gpu_survey survey = gridfold::find_gpus();
  if (survey.gpus.empty()) out.note("No GPU rows: " + survey.why_none);
#ifdef GRIDFOLD_BENCH_CUDA
  if (!survey.gpus.empty()) {
    bench::run_gpu(out);
    bench::run_groups(out, seed);
    bench::run_block_collectives(out);
    bench::run_grid_collectives(out);
    bench::run_solver(out);
    bench::run_strategies(out);  // Last, as the device runtime may slow other kernels.
  }
#endif
  out.note("CPU target " + cpu_target);
  gridfold::use_cpu_target(cpu_target);
  bench::run_cpu(out);
  bench::run_cpu_sweep(out, seed);
  return 0;
} catch (const std::exception& error) {
  std::cerr << "gridfold-bench: " << error.what() << '\n';
  return 1;
}
