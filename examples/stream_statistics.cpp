// Per-column statistics of a stream of batches, saved half-way and taken up again.
#include <cstdio>
#include <gridfold/accumulator.hpp>

namespace gf = gridfold;

int main() try {
  const std::vector<float> monday{1e20F, 1, 3, 2};
  const std::vector<float> tuesday{-1e20F, 6};

  gf::column_accumulator<gf::describe, float> columns;
  columns.add(gf::cpu{}, gf::view(monday, {2, 2}));
  const std::vector<std::byte> saved = columns.to_bytes();

  gf::column_accumulator<gf::describe, float> resumed;
  resumed.load(saved);
  resumed.add(gf::cpu{}, gf::view(tuesday, {1, 2}));
  for (const gf::description<float>& column : resumed.result()) {
    std::printf("mean %g, least in row %lld\n", column.mean, static_cast<long long>(column.argmin));
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
