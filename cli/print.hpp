// Rows on stdout, as a table or as JSON.
#pragma once

#include "contents.hpp"
#include "summary.hpp"

namespace gridfold::cli {

struct file_report {
  std::filesystem::path path;
  contents held;
  std::vector<std::optional<summary>> summaries;  ///< One for each array.
};

void print_table(const std::vector<file_report>& reports);
void print_json(const std::vector<file_report>& reports);

}  // namespace gridfold::cli
