// The sweep on one CPU thread, beside a loop that only reads and adds as many bytes.
#include <cstring>
#include <memory>

#include "../cpu_timing.hpp"
#include "summary.hpp"

namespace bench {
namespace {

namespace gf = gridfold;

constexpr int64_t most_bytes = int64_t{1} << 30;

/// The pattern repeats after 2^20 values, as making each takes far longer than reducing it.
void fill(char* memory, const drawn_case& drawn) {
  const int64_t width = size_of(drawn.type);
  const int64_t period = std::min<int64_t>(drawn.span_bytes / width, 1 << 20);
  for (int64_t i = 0; i < period; ++i) {
    const uint64_t bits = value_at(drawn.type, drawn.kind, i, period);
    std::memcpy(memory + i * width, &bits, width);
  }
  for (int64_t done = period * width; done < drawn.span_bytes; done *= 2) {
    std::memcpy(memory + done, memory, std::min(done, drawn.span_bytes - done));
  }
}

void reduce(const gf::cpu& executor, const drawn_case::subject& values, std::span<const gf::dynamic::request> to) {
  std::visit([&](const auto& all) { gf::dynamic::reduce(executor, all, to); }, values);
}

}  // namespace

void run_cpu_sweep(const report& out, uint64_t seed) {
  const std::vector<drawn_case> cases = draw_cases(out, "CPU", seed, most_bytes);
  if (cases.empty()) return;
  const std::unique_ptr<char, decltype(&std::free)> memory(static_cast<char*>(std::aligned_alloc(64, 2 * most_bytes)),
                                                           std::free);
  const auto* const floats = reinterpret_cast<const float*>(memory.get());
  sweep_summary summary(out);
  for (const drawn_case& drawn : cases) {
    fill(memory.get(), drawn);
    const std::vector<int32_t> indices = drawn.indices();
    drawn_case::subject values = drawn.in(memory.get(), indices.data());
    std::vector<char> results(drawn.result_bytes(), 1);
    const auto requests = drawn.requests_into(results.data());
    const int64_t read = drawn.value_bytes() / 256 * 256;
    volatile float sink = 0;
    const auto [ours, plain] = time_both(
        drawn.is_small() ? 20 : 1, [&] { reduce(gf::cpu{1}, values, requests); },
        [&] { sink = plain_sum(floats, read / sizeof(float)); }, 3);

    // Checked by another route: on all threads, and but for a list with a mask that keeps everything.
    const uint8_t keep = 1;
    if (auto* const all = std::get_if<gf::dynamic::groups>(&values)) {
      all->values.select = {&keep, true, all->values.select.skip_nan};
    }
    std::vector<char> expected(results.size());
    reduce(gf::cpu{}, values, drawn.requests_into(expected.data()));
    require_right(drawn.agree(results.data(), expected.data()), drawn.name);

    const auto bytes = static_cast<double>(drawn.value_bytes() + std::ssize(results) + 4 * std::ssize(indices));
    summary.add(drawn, ours, "read and add", plain * bytes / static_cast<double>(read), bytes, std::nullopt);
  }
  summary.print();
}

}  // namespace bench
