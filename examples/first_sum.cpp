// The compiled library, from plain C++.
#include <gridfold/gridfold.hpp>
#include <iostream>

namespace gf = gridfold;

int main() try {
  const std::vector<float> values{1e20F, 1, -1e20F, 2};
  const float total = gf::reduce(gf::cpu{}, values, gf::sum{});  // 3, where a plain loop gives 2
  const auto [mean, peak] = gf::reduce(gf::cpu{}, values, gf::fuse(gf::mean{}, gf::argmax{}));
  const double spread = gf::reduce<double>(gf::cpu{}, gf::skip_nan(values), gf::stddev{.correction = 1});

  std::cout << total << ' ' << mean << ' ' << peak << ' ' << spread << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
