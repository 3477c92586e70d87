// Prints a sweep's rows, and at the end how they stand against its targets.
#pragma once

#include "drawn_case.hpp"

namespace bench {

class sweep_summary {
 public:
  explicit sweep_summary(const report& out) : out_(out) {}

  /// A large case's target is 60% of the floor.
  void add(const drawn_case& drawn, double us, const std::string& peer, double peer_us, double bytes,
           std::optional<double> if_small);
  void print() const;

 private:
  void print(const std::string& cases, const std::vector<double>& ratios, double target) const;

  const report& out_;
  std::vector<double> large_;
  std::vector<double> small_;
};

}  // namespace bench
