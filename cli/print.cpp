#include "print.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <nlohmann/json.hpp>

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

}  // namespace

std::string printable(std::string_view text) {
  std::string escaped;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<uint8_t>(text[i]);
    // U+0080 to U+009F are controls too.
    const bool is_wide_control = byte == 0xc2 && i + 1 < text.size() && (text[i + 1] & 0xe0) == 0x80;
    if (is_wide_control) {
      escaped += fmt::format("\\u{:04x}", static_cast<uint8_t>(text[++i]));
    } else {
      escaped += byte < 0x20 || byte == 0x7f ? fmt::format("\\x{:02x}", byte) : std::string(1, text[i]);
    }
  }
  return escaped;
}

std::string as_table(const std::vector<row>& rows) {
  if (rows.empty()) return "";
  std::vector<std::vector<std::string>> lines = {{"file", "dtype", "shape"}};
  const size_t labels = lines[0].size();
  lines[0].insert(lines[0].end(), summary::names.begin(), summary::names.end());
  for (const row& each : rows) {
    lines.push_back(
        {printable(each.file.string()), name_of(each.type), fmt::format("({})", fmt::join(each.shape, ", "))});
    for (const number& field : each.values.fields)
      lines.back().push_back(std::visit([](auto value) { return text_of(value); }, field));
  }

  std::vector<size_t> widths(lines[0].size());
  for (const auto& line : lines) {
    for (size_t i = 0; i < widths.size(); ++i) widths[i] = std::max(widths[i], line[i].size());
  }
  std::string table;
  for (const auto& line : lines) {
    for (size_t i = 0; i < widths.size(); ++i) {
      table += i < labels ? fmt::format("{:<{}}", line[i], widths[i]) : fmt::format("{:>{}}", line[i], widths[i]);
      table += i + 1 < widths.size() ? "  " : "\n";
    }
  }
  return table;
}

std::string as_json(const std::vector<row>& rows) {
  json list = json::array();
  for (const row& each : rows) {
    json object = {
        {"file", each.file.string()}, {"name", each.name}, {"dtype", name_of(each.type)}, {"shape", each.shape}};
    for (size_t i = 0; i < summary::names.size(); ++i) {
      object[summary::names[i]] = std::visit([](auto value) { return json_of(value); }, each.values.fields[i]);
    }
    list.push_back(object);
  }
  return list.dump(2, ' ', true, json::error_handler_t::replace) + "\n";
}

}  // namespace gridfold::cli
