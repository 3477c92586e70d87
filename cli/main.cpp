// The gridfold command.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>

#include "gridfold/ops/spread.hpp"
#include "gridfold/system.hpp"
#include "mapped_file.hpp"
#include "npy.hpp"
#include "print.hpp"

namespace gridfold::cli {
namespace {

namespace fs = std::filesystem;

enum exit_status : uint8_t { all_well = 0, found_nonfinite = 1, bad_input = 2 };

struct describe_arguments {
  std::vector<std::string> paths;
  std::string device = "auto";
  std::string nan = "propagate";
  double correction = 0;
  bool json = false;
  bool fail_on_nonfinite = false;
};

/// The path itself, or the .npy files anywhere in a folder, by name.
std::vector<fs::path> files_at(const fs::path& path) {
  std::error_code left_for_opening;
  if (!fs::is_directory(path, left_for_opening)) return {path};
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(path)) {
    if (entry.path().extension() == ".npy" && !entry.is_directory()) files.push_back(entry.path());
  }
  if (files.empty()) throw std::runtime_error("this folder has no .npy files");
  std::ranges::sort(files);
  return files;
}

exit_status describe_files(const describe_arguments& arguments) {
  // For auto, the CPU: it has read a file before a GPU has started, let alone been sent the bytes.
  const summary_options options{arguments.device == "gpu", arguments.nan == "skip", arguments.correction};
  var{options.correction}.check();
  if (options.on_gpu) {
    const gpu_survey survey = find_gpus();
    if (survey.gpus.empty()) throw gpu_error("gridfold: --device gpu: " + survey.why_none);
  }

  exit_status status = all_well;
  const auto attempt = [&](const fs::path& path, const auto& work) {
    try {
      work();
    } catch (const std::exception& error) {
      fmt::print(stderr, "gridfold: {}: {}\n", printable(path.string()), printable(error.what()));
      status = bad_input;
    }
  };
  std::vector<fs::path> files;
  for (const fs::path path : arguments.paths)
    attempt(path, [&] { std::ranges::copy(files_at(path), std::back_inserter(files)); });

  std::vector<row> rows;
  for (const fs::path& path : files) {
    attempt(path, [&] {
      const mapped_file file(path);
      const stored_array array = parse_npy(file.bytes());
      const summary values = summarise(array, options);
      rows.push_back({path, path.stem().string(), array.type, array.shape, values});
      if (arguments.fail_on_nonfinite && values.has_nonfinite) status = std::max(status, found_nonfinite);
      if (values.has_overflow) throw std::overflow_error("the sum overflows a 64-bit integer");
    });
  }
  fmt::print("{}", arguments.json ? as_json(rows) : as_table(rows));
  return status;
}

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
  describe->add_option("PATH", arguments.paths, ".npy files, or folders of them")->required();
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
                     "Exit with 1 if there is a NaN or an infinity");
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
