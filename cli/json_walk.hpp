// JSON that cannot be trusted, a value at a time. No tree is built, so time is linear and memory bounded.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>

namespace gridfold::cli {

enum class json_kind : uint8_t { object, list, text, natural, null, other };

struct json_value {
  std::span<const std::string> keys;  ///< That lead here from the root. A list's items have an empty one.
  json_kind kind;
  std::string_view text;
  int64_t natural;  ///< A whole number from 0 to 2^63 - 1.
};

/// Visits each value in order, an object or list before what it holds. The root must be an object. Throws
/// std::runtime_error with a cause whose subject is `what`.
void walk_json(std::string_view text, std::string_view what, const std::function<void(const json_value&)>& visit);

}  // namespace gridfold::cli
