#include "summary.hpp"

#include <fmt/format.h>

namespace bench {

constexpr double least_of_floor = 0.6;

void sweep_summary::add(const drawn_case& drawn, double us, const std::string& peer, double peer_us, double bytes,
                        std::optional<double> if_small) {
  const auto target = !drawn.is_ordinary ? std::nullopt : drawn.is_large() ? least_of_floor : if_small;
  if (target) (drawn.is_large() ? large_ : small_).push_back(peer_us / us);
  out_.add({"sweep", drawn.name, us, peer, peer_us, target, bytes});
}

void sweep_summary::print() const {
  print("contiguous cases of 64 MiB or more", large_, least_of_floor);
  print("cases under 1 MiB", small_, 1);
}

void sweep_summary::print(const std::string& cases, const std::vector<double>& ratios, double target) const {
  if (ratios.empty()) return;
  out_.note(fmt::format("sweep    {} {}: median {:.2f}, worst {:.2f}, and {} under {}", ratios.size(), cases,
                        median(ratios), std::ranges::min(ratios),
                        std::ranges::count_if(ratios, [=](double ratio) { return ratio < target; }), target));
}

}  // namespace bench
