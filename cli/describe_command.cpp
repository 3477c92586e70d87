#include "describe_command.hpp"

#include "file_list.hpp"
#include "gpu_reducer.hpp"
#include "gridfold/ops/spread.hpp"
#include "print.hpp"
#include "printable.hpp"
#include "refusal.hpp"

namespace gridfold::cli {
namespace {

namespace fs = std::filesystem;

/// Tells the user what is wrong, and keeps the exit status for it.
class complaints {
 public:
  explicit complaints(progress_bar& progress) : progress_(progress) {}

  void add(exit_status status, const fs::path& path, std::string_view cause) {
    progress_.erase();
    fmt::print(stderr, "gridfold: {}: {}\n", printable(path.string()), printable(cause));
    status_ = std::max(status_, status);
  }

  /// A failure concerns only this path, so the caller goes on.
  template <class Work>
  void attempt(const fs::path& path, Work work) {
    try {
      work();
    } catch (const std::exception& error) {
      add(bad_input, path, error.what());
    }
  }

  exit_status status() const { return status_; }

 private:
  progress_bar& progress_;
  exit_status status_ = all_well;
};

file_list list_files(const std::vector<std::string>& paths, complaints& log) {
  file_list list;
  for (const fs::path path : paths) {
    log.attempt(path, [&] {
      for (const fs::path& file : files_at(path)) log.attempt(file, [&] { list.add(file); });
    });
  }
  return list;
}

file_report report_on(const fs::path& path, const summary_options& options, progress_bar& progress) {
  const input_file file(path);
  file_report report{path, read_contents(file, path), {}};
  report.summaries = summarise(file, report.held.arrays, options, progress);
  return report;
}

void judge(const file_report& report, bool fail_on_nonfinite, complaints& log) {
  for (size_t i = 0; i < report.summaries.size(); ++i) {
    const stored_array& array = report.held.arrays[i];
    const std::optional<summary>& found = report.summaries[i];
    const auto complain = [&](exit_status status, const std::string& cause) {
      log.add(status, report.path, report.held.has_tensors ? about_tensor(array.name, cause) : "it " + cause);
    };
    if (found && found->has_overflow) complain(bad_input, "has a sum that overflows a 64-bit integer");
    if (!fail_on_nonfinite) continue;
    if (!found) {
      complain(found_nonfinite,
               fmt::format("has type {:.40}, which cannot be checked for NaNs and infinities", array.type_name));
    } else if (found->has_nonfinite) {
      complain(found_nonfinite, "has a NaN or an infinity");
    }
  }
}

}  // namespace

exit_status describe_files(const describe_arguments& arguments) {
  var{arguments.correction}.check();
  // For auto, the CPU. It has to read the file in any case, and reduces each piece while that is in its cache.
  std::optional<gpu_reducer> on_gpu;
  const summary_options options{arguments.device == "gpu" ? &on_gpu.emplace() : nullptr, arguments.nan == "skip",
                                arguments.correction};

  progress_bar progress;
  complaints log(progress);
  const file_list list = list_files(arguments.paths, log);
  progress.start(list.bytes());
  std::vector<file_report> reports;
  for (uint64_t bytes_done = 0; const listed_file& file : list.files()) {
    log.attempt(file.path, [&] {
      const file_report& report = reports.emplace_back(report_on(file.path, options, progress));
      judge(report, arguments.fail_on_nonfinite, log);
      file.check_promises(report.held.arrays);
    });
    progress.move_to(bytes_done += file.bytes);
  }
  progress.erase();
  arguments.json ? print_json(reports) : print_table(reports);
  return log.status();
}

}  // namespace gridfold::cli
