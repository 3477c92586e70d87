// The back ends of the main test program.
#include "support/contract.hpp"
#include "support/float_modes.hpp"
#include "support/host_lanes.hpp"

namespace gf = gridfold;

std::vector<support::backend> support::backends() {
  std::vector<backend> all = {host_lanes(1), host_lanes(32)};
  for (const std::string& target : gf::cpu_targets()) {
    all.push_back({"cpu_" + target, false, [target](const auto& values, auto requests) {
                     gf::use_cpu_target(target);
                     const next_float_modes modes;
                     gf::dynamic::reduce(gf::cpu{}, values, requests);
                   }});
  }
  all.push_back(
      {"gpu", true, [](const auto& values, auto requests) { gf::dynamic::reduce(gf::gpu{}, values, requests); }});
  return all;
}
