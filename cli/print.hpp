// Rows as a table, or as JSON.
#pragma once

#include <filesystem>
#include <string>

#include "summary.hpp"

namespace gridfold::cli {

struct row {
  std::filesystem::path file;
  std::string name;
  dtype type;
  std::vector<int64_t> shape;
  summary values;
};

std::string as_table(const std::vector<row>& rows);
std::string as_json(const std::vector<row>& rows);

/// With control characters escaped, so that a file cannot send commands to a terminal.
std::string printable(std::string_view text);

}  // namespace gridfold::cli
