// The gridfold command.
#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "describe_command.hpp"
#include "gridfold/system.hpp"

namespace gridfold::cli {
namespace {

exit_status print_info() {
  fmt::print("gridfold {}\nCPU: {}, {} threads\n", version(), cpu_targets().front(), cpu_threads());
  const gpu_survey survey = find_gpus();
  if (survey.gpus.empty()) fmt::print("GPU: none ({})\n", survey.why_none);
  for (int number = 0; const gpu_description& found : survey.gpus) {
    fmt::print("GPU {}: {}, sm_{}, {} MiB\n", number++, found.name, found.compute_capability, found.memory_bytes >> 20);
  }
  return all_well;
}

int run(int argc, char** argv) {
  CLI::App app{"Exact statistics of arrays: correctly rounded, with the same bits on every CPU and GPU.", "gridfold"};
  app.set_version_flag("--version", version());
  app.require_subcommand(1);

  describe_arguments arguments;
  CLI::App* describe = app.add_subcommand("describe", "Print a row of statistics for each array");
  describe
      ->add_option("PATH", arguments.paths,
                   ".npy and .safetensors files, folders of them, or the index of a sharded checkpoint")
      ->required();
  describe->add_option("--device", arguments.device, "Where to compute")
      ->check(CLI::IsMember({"auto", "cpu", "gpu"}))
      ->capture_default_str();
  describe->add_option("--nan", arguments.nan, "What to do with NaNs")
      ->check(CLI::IsMember({"propagate", "skip"}))
      ->capture_default_str();
  describe->add_option("--correction", arguments.correction, "var and std divide by count minus this")
      ->capture_default_str();
  describe->add_flag("--json", arguments.json, "Print a list of JSON objects");
  describe->add_flag("--fail-on-nonfinite", arguments.fail_on_nonfinite,
                     "Exit with 1 if there is a NaN or an infinity, or a type that cannot be checked");
  app.add_subcommand("info", "Print the version, the CPU's instruction set and the GPUs");

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? all_well : bad_input;
  }
  const exit_status status = describe->parsed() ? describe_files(arguments) : print_info();
  if (std::fflush(stdout) != 0)
    throw std::system_error(errno, std::generic_category(), "gridfold: could not write the output");
  return status;
}

}  // namespace
}  // namespace gridfold::cli

int main(int argc, char** argv) try { return gridfold::cli::run(argc, argv); } catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return gridfold::cli::bad_input;
}
