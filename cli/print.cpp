#include "print.hpp"

#include <fmt/color.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "printable.hpp"

namespace gridfold::cli {
namespace {

using json = nlohmann::ordered_json;

/// The fewest digits that name the float, or for a 16-bit one the float32 that equals it.
std::string text_of(real number) {
  if (std::isnan(number.value)) return "nan";
  return number.type == dtype::float64 ? fmt::format("{}", number.value)
                                       : fmt::format("{}", static_cast<float>(number.value));
}

std::string text_of(overflowed /*number*/) { return "overflow"; }
std::string text_of(std::integral auto number) { return fmt::format("{}", number); }

json json_of(real number) { return std::isfinite(number.value) ? json(number.value) : json(text_of(number)); }
json json_of(overflowed /*number*/) { return nullptr; }
json json_of(std::integral auto number) { return number; }

/// The name, type and shape, which are aligned to the left.
constexpr size_t label_columns = 3;

/// A wider cell pushes its own row out of line, rather than widening every row.
constexpr size_t widest_column = 160;

struct table_line {
  std::string title;  ///< In the place of cells.
  char marker = ' ';
  std::vector<std::string> cells;
};

/// In a terminal's columns, as fmt reckons them when it pads. That is never more than the bytes.
size_t display_width(std::string_view text) {
  const size_t padding = fmt::formatted_size("{:{}}", text, text.size()) - text.size();
  return text.size() - padding;
}

table_line line_of(std::string label, const stored_array& array, const std::optional<summary>& found) {
  table_line line;
  line.marker = !found ? '?' : found->has_nonfinite ? '!' : ' ';
  line.cells = {std::move(label), printable(array.type_name), fmt::format("({})", fmt::join(array.shape, ", "))};
  if (found) {
    for (const number& field : found->fields)
      line.cells.push_back(std::visit([](auto value) { return text_of(value); }, field));
  } else {
    line.cells.emplace_back("unchecked");
  }
  return line;
}

/// Whether both are .npy files in a folder that has a name.
bool are_neighbours(const file_report& a, const file_report& b) {
  return !a.held.has_tensors && !b.held.has_tensors && a.path.has_parent_path() &&
         a.path.parent_path() == b.path.parent_path();
}

/// Lines are made as they are needed, as there may be a million. A path that rows would share is their title.
template <class Use>
void for_each_line(const std::vector<file_report>& reports, Use use) {
  const bool has_tensors = std::ranges::any_of(reports, [](const file_report& each) { return each.held.has_tensors; });
  table_line heading{.title = "", .cells = {has_tensors ? "name" : "file", "dtype", "shape"}};
  heading.cells.insert(heading.cells.end(), summary::names.begin(), summary::names.end());
  use(heading);

  for (size_t at = 0; at < reports.size(); ++at) {
    const auto& [path, held, summaries] = reports[at];
    const bool follows = at > 0 && are_neighbours(reports[at - 1], reports[at]);
    const bool leads = !follows && at + 1 < reports.size() && are_neighbours(reports[at], reports[at + 1]);
    if (held.has_tensors) use({.title = printable(path.string()), .cells = {}});
    if (leads) use({.title = printable((path.parent_path() / "").string()), .cells = {}});
    for (size_t i = 0; i < summaries.size(); ++i) {
      const std::string label = held.has_tensors   ? "  " + held.arrays[i].name
                                : follows || leads ? "  " + path.filename().string()
                                                   : path.string();
      use(line_of(printable(label), held.arrays[i], summaries[i]));
    }
  }
}

bool wants_colour() {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return std::string_view(value != nullptr ? value : "");
  };
  return isatty(STDOUT_FILENO) != 0 && variable("NO_COLOR").empty() && variable("TERM") != "dumb";
}

fmt::text_style style_of(char marker) {
  if (marker == ' ') return {};
  return fmt::emphasis::bold | fmt::fg(marker == '!' ? fmt::terminal_color::red : fmt::terminal_color::yellow);
}

json object_of(const std::string& file, const stored_array& array, const std::optional<summary>& found) {
  json object = {{"file", file}, {"name", array.name}, {"dtype", array.type_name}, {"shape", array.shape}};
  for (size_t i = 0; i < summary::names.size(); ++i) {
    object[summary::names[i]] =
        found ? std::visit([](auto value) { return json_of(value); }, found->fields[i]) : json();
  }
  if (!found) object["unchecked"] = true;
  return object;
}

}  // namespace

void print_table(const std::vector<file_report>& reports) {
  if (reports.empty()) return;
  std::array<size_t, label_columns + summary::names.size()> widths{};
  bool has_markers = false;
  for_each_line(reports, [&](const table_line& line) {
    has_markers |= line.marker != ' ';
    for (size_t i = 0; i < line.cells.size(); ++i) {
      const size_t width = display_width(line.cells[i]);
      if (width <= widest_column) widths[i] = std::max(widths[i], width);
    }
  });

  const bool has_colour = wants_colour();
  for_each_line(reports, [&](const table_line& line) {
    std::string text = (has_markers ? std::string{line.marker, ' '} : "") + line.title;
    for (size_t i = 0; i < line.cells.size(); ++i) {
      if (i > 0) text += "  ";
      text += i < label_columns ? fmt::format("{:<{}}", line.cells[i], widths[i])
                                : fmt::format("{:>{}}", line.cells[i], widths[i]);
    }
    fmt::print("{}\n", has_colour ? fmt::format(style_of(line.marker), "{}", text) : text);
  });
}

void print_json(const std::vector<file_report>& reports) {
  fmt::print("[");
  const char* separator = "";
  for (const auto& [path, held, summaries] : reports) {
    for (size_t i = 0; i < summaries.size(); ++i) {
      const json object = object_of(path.string(), held.arrays[i], summaries[i]);
      fmt::print("{}\n  {}", separator, object.dump(-1, ' ', true, json::error_handler_t::replace));
      separator = ",";
    }
  }
  fmt::print("\n]\n");
}

}  // namespace gridfold::cli
