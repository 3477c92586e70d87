#include "printable.hpp"

#include <fmt/format.h>

#include <bit>
#include <cstdint>

namespace gridfold::cli {
namespace {

struct character {
  uint32_t code;
  size_t bytes;
};

/// The first character, with no bytes if it is not UTF-8.
character first_character(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text.front());
  const auto bytes = static_cast<size_t>(std::countl_one(lead));
  if (bytes == 0) return {lead, 1};
  if (bytes == 1 || bytes > 4 || bytes > text.size()) return {};
  uint32_t code = lead & (0x7f >> bytes);
  for (const char next : text.substr(1, bytes - 1)) {
    if ((next & 0xc0) != 0x80) return {};
    code = code << 6 | (next & 0x3f);
  }
  constexpr uint32_t least_code[] = {0x80, 0x800, 0x10000};
  return code < least_code[bytes - 2] ? character{} : character{code, bytes};
}

/// The C1 controls, and those that break a line or change the direction of the text after them.
bool is_wide_control(uint32_t code) {
  return (code >= 0x80 && code <= 0x9f) || code == 0x61c || code == 0x200e || code == 0x200f ||
         (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

}  // namespace

std::string printable(std::string_view text) {
  std::string escaped;
  while (!text.empty()) {
    const auto [code, bytes] = first_character(text);
    if (bytes == 0 || code < 0x20 || code == 0x7f) {
      escaped += fmt::format("\\x{:02x}", static_cast<uint8_t>(text.front()));
    } else if (is_wide_control(code)) {
      escaped += fmt::format("\\u{:04x}", code);
    } else {
      escaped += text.substr(0, bytes);
    }
    text.remove_prefix(bytes == 0 ? 1 : bytes);
  }
  return escaped;
}

}  // namespace gridfold::cli
