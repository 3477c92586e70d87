#include "accumulator/stream.hpp"

#include "groups/problem.hpp"
#include "support/float_modes.hpp"

namespace support {

namespace gf = gridfold;

drawn_stream::drawn_stream(const oracle::number_type& type, pattern kind, int64_t rows, std::mt19937_64& random)
    : all_{type, {}}, rows_(rows), width_(std::array{1, 1, 3, 9, 40}[random() % (rows > 3000 ? 3 : 5)]) {
  all_.x = generate(type, kind, rows * width_, random);
  if (random() % 6 == 0) all_.y = generate(type, kind, rows * width_, random);
  if (random() % 4 == 0) std::generate_n(std::back_inserter(all_.mask), rows * width_, [&] { return random() % 3; });
  all_.skip_nan = random() % 2 == 0;

  questions_ = questions_for(all_, random);
  std::ranges::shuffle(questions_, random);
  questions_.resize(std::min(questions_.size(), std::array<size_t, 4>{1, 1, 3, 99}[random() % 4]));
  kind_ = {0, dtype_of(type), random() % 2 == 0, all_.skip_nan};
  for (const auto& each : questions_) kind_.operations |= bit_of(operation_named(each.op));
}

bool drawn_stream::is_exact() const {
  const uint32_t inexact = bit_of(gf::operation::logsumexp) | (all_.type.is_float() ? bit_of(gf::operation::prod) : 0);
  return (kind_.operations & inexact) == 0;
}

void drawn_stream::add(gf::dynamic::accumulator& to, bool on_gpu, int64_t begin, int64_t end, bool gives_start,
                       std::mt19937_64& random) const {
  const int64_t rows = end - begin;
  const bool is_transposed = random() % 3 == 0;
  gf::layout shape = gf::detail::row_major({rows, width_});
  for (int64_t* strides : {shape.stride, shape.second_stride, shape.mask_stride}) {
    if (is_transposed) std::ranges::copy(std::array<int64_t, 2>{1, rows}, strides);
  }
  std::vector<std::shared_ptr<void>> memory;
  const auto place = [&](const auto& values, size_t bytes) -> const void* {
    if (values.empty()) return nullptr;
    std::vector<uint64_t> arranged(rows * width_);
    for (int64_t i = 0; i < rows * width_; ++i) {
      arranged[i / width_ * shape.stride[0] + i % width_ * shape.stride[1]] = values[begin * width_ + i];
    }
    const size_t skew = random() % 4 * bytes;
    memory.push_back(copy_to(on_gpu, narrowed(arranged, bytes).data(), arranged.size() * bytes, skew));
    return memory.back().get();
  };
  const size_t bytes = all_.type.bits / 8;
  const gf::dynamic::groups chunk{{kind_.values,
                                   place(all_.x, bytes),
                                   rows * width_,
                                   place(all_.y, bytes),
                                   {static_cast<const uint8_t*>(place(all_.mask, 1))}},
                                  shape,
                                  {}};
  const auto start = gives_start ? std::optional(kind_.by_columns ? begin : begin * width_) : std::nullopt;
  const next_float_modes modes;
  on_gpu ? to.add(gf::gpu{}, chunk, start) : to.add(gf::cpu{}, chunk, start);
}

oracle::problem drawn_stream::group(int64_t index) const {
  if (!kind_.by_columns) return all_;
  const auto column = [&]<class T>(const std::vector<T>& values) {
    std::vector<T> taken;
    for (size_t i = index; i < values.size(); i += width_) taken.push_back(values[i]);
    return taken;
  };
  return {all_.type, column(all_.x), column(all_.y), column(all_.mask), all_.skip_nan};
}

void drawn_stream::expect_right(const gf::dynamic::accumulator& totals, bool on_gpu) const {
  const int64_t groups = kind_.by_columns ? width_ : 1;
  ASSERT_EQ(totals.results(), groups);
  const answers got = collect(on_gpu, questions_, groups, [&](auto requests, gf::status* faults) {
    const next_float_modes modes;
    on_gpu ? reduce_into(gf::gpu{}, totals, requests, faults) : reduce(gf::cpu{}, totals, requests, faults);
  });
  bool overflows = false;
  for (int64_t index = 0; index < groups; ++index) {
    const oracle::solution truth(group(index));
    for (size_t i = 0; i < questions_.size(); ++i) {
      const auto& [op, to, correction] = questions_[i];
      SCOPED_TRACE(op + " to " + to.name + ", group " + std::to_string(index));
      const uint64_t bits = got.bits[i][index];
      if (op == "logsumexp") {
        ASSERT_LE(truth.logsumexp_error(to, bits), 4);
      } else if (op == "prod" && all_.type.is_float()) {
        ASSERT_LE(truth.prod_error(to, bits), 1 + (to.bits == 64 ? rows_ * width_ : 0));
      } else {
        const oracle::answer expected = truth.exact(op, to, correction);
        ASSERT_EQ(bits, expected.value_or(bits));
        overflows |= !expected;
      }
    }
  }
  EXPECT_EQ(got.seen, overflows ? gf::fault::overflow : gf::fault::none);
}

std::vector<int64_t> draw_cuts(int64_t rows, int most, std::mt19937_64& random) {
  std::vector<int64_t> cuts{0, rows};
  for (auto left = random() % (most + 1); left > 0; --left) cuts.push_back(static_cast<int64_t>(random() % (rows + 1)));
  std::ranges::sort(cuts);
  return cuts;
}

INSTANTIATE_TEST_SUITE_P(on, accumulators, testing::Bool(),
                         [](const auto& each) { return each.param ? "gpu" : "cpu"; });

}  // namespace support
