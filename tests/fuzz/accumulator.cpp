#include "gridfold/dynamic_accumulator.hpp"
#include "harness.hpp"

namespace {

namespace gf = gridfold;
using gf::dynamic::accumulator;

/// With its checksum put right, so that mutations reach what lies behind it.
std::vector<std::byte> sealed(const uint8_t* data, size_t count) {
  const auto given = std::as_bytes(std::span(data, count));
  std::vector<std::byte> saved(given.begin(), given.end());
  if (count < 4) return saved;
  uint32_t crc = ~0U;
  for (size_t i = 0; i < count - 4; ++i) {
    crc ^= data[i];
    for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc & 1) * 0xedb88320;
  }
  for (int i = 0; i < 4; ++i) saved[count - 4 + i] = static_cast<std::byte>(~crc >> 8 * i);
  return saved;
}

void ask_everything(const accumulator& totals) {
  std::vector<uint64_t> results(totals.results() + 1);
  const gf::dynamic::accumulator_kind& kind = totals.kind();
  for (uint32_t left = kind.operations; left != 0; left &= left - 1) {
    const auto op = static_cast<gf::operation>(std::countr_zero(left));
    const gf::dynamic::request wanted{
        op, {results.data(), gf::dynamic::usual_result(op, kind.values)}, kind.correction};
    gf::status faults;
    try {
      reduce(gf::cpu{1}, totals, {&wanted, 1}, &faults);
    } catch (const std::invalid_argument&) {
      fuzz::claim(totals.most_values() == 0);  // Extremes of no values are refused.
    }
  }
}

}  // namespace

// Whatever opens has results, and it and its merges can be saved and opened again.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t count) {
  std::optional<accumulator> totals;
  try {
    totals = accumulator::from_bytes(sealed(data, count));
    ask_everything(*totals);
    totals->merge(accumulator(*totals));
  } catch (const std::invalid_argument&) {
    if (!totals) return 0;
  }
  ask_everything(*totals);
  const std::vector<std::byte> saved = totals->to_bytes();
  fuzz::claim(accumulator::from_bytes(saved).to_bytes() == saved);
  return 0;
}
