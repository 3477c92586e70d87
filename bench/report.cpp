#include "report.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

namespace bench {

void report::add(const row& measured) const {
  const double ratio = measured.peer_us / measured.time_us;
  if (json_) {
    const nlohmann::ordered_json line = {
        {"group", measured.group},
        {"name", measured.name},
        {"time_us", measured.time_us},
        {"peer", measured.peer},
        {"peer_us", measured.peer_us},
        {"ratio", ratio},
        {"target", measured.target ? nlohmann::ordered_json(*measured.target) : nullptr},
        {"bytes", measured.bytes},
        {"scratch_bytes", measured.scratch_bytes}};
    fmt::print("{}\n", line.dump());
  } else {
    const std::string verdict =
        measured.target ? fmt::format("  target {:.2f}{}", *measured.target, ratio < *measured.target ? "  MISSED" : "")
                        : "";
    const std::string rate =
        measured.bytes > 0 ? fmt::format("{:.0f} GB/s", measured.bytes / measured.time_us / 1e3) : "";
    fmt::print("{:<9}{:<60}{:>10.3f} us {:>11}  {:<17}{:>10.3f} us  ratio {:5.2f}{}{}\n", measured.group, measured.name,
               measured.time_us, rate, measured.peer, measured.peer_us, ratio, verdict,
               measured.scratch_bytes >= 1024 ? "  scratch " + size_name(measured.scratch_bytes) : "");
  }
  std::fflush(stdout);
}

void report::note(const std::string& text) const { fmt::print(json_ ? stderr : stdout, "{}\n", text); }

void require_right(bool right, const std::string& name) {
  if (!right) throw std::runtime_error("wrong result: " + name);
}

std::string size_name(size_t bytes) {
  if (bytes >= 1 << 30) return fmt::format("{} GiB", bytes >> 30);
  return bytes >= 1 << 20 ? fmt::format("{} MiB", bytes >> 20) : fmt::format("{} KiB", bytes >> 10);
}

}  // namespace bench
