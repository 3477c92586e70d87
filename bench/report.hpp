// The benchmark's rows, as a table or as JSON lines.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <regex>
#include <string>
#include <vector>

namespace bench {

struct row {
  std::string group;
  std::string name;
  double time_us;
  std::string peer;
  double peer_us;
  std::optional<double> target;  ///< For peer_us / time_us.
  double bytes;                  ///< That the call must read, or 0 if it reads no array.
  size_t scratch_bytes = 0;      ///< The most that a grouped call held at once.
};

class report {
 public:
  report(bool json, const std::string& filter) : json_(json), filter_(filter) {}

  /// Whether to measure the row, whose "group name" must match the filter.
  bool wants(const std::string& group, const std::string& name) const {
    return std::regex_search(group + " " + name, filter_);
  }

  void add(const row& measured) const;

  /// A remark, which JSON output sends to standard error.
  void note(const std::string& text) const;

 private:
  bool json_;
  std::regex filter_;
};

/// A time means nothing if the answer was wrong, so this throws.
void require_right(bool right, const std::string& name);

std::string size_name(size_t bytes);

inline double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

void run_cpu(const report& out);
void run_cpu_sweep(const report& out, uint64_t seed);
void run_gpu(const report& out);
void run_groups(const report& out, uint64_t seed);
void run_block_collectives(const report& out);
void run_grid_collectives(const report& out);
void run_solver(const report& out);
void run_strategies(const report& out);

}  // namespace bench
