// A matrix that is fed to accumulators in chunks, and the oracle's verdict on what they answer.
#pragma once

#include "gridfold/dynamic_accumulator.hpp"
#include "support/contract.hpp"
#include "support/patterns.hpp"

namespace support {

class drawn_stream {
 public:
  /// With a random set of operations, axis, NaN mode, mask and width.
  drawn_stream(const oracle::number_type& type, pattern kind, int64_t rows, std::mt19937_64& random);

  const gridfold::dynamic::accumulator_kind& kind() const { return kind_; }
  int64_t rows() const { return rows_; }

  /// Whether the saved form is promised to be the same however the values are added.
  bool is_exact() const;

  /// Adds some rows, laid out in a random way: with their global index, or else with none.
  void add(gridfold::dynamic::accumulator& to, bool on_gpu, int64_t begin, int64_t end, bool gives_start,
           std::mt19937_64& random) const;

  /// Of an accumulator that has had every row.
  void expect_right(const gridfold::dynamic::accumulator& totals, bool on_gpu) const;

 private:
  oracle::problem group(int64_t index) const;

  oracle::problem all_;
  int64_t rows_;
  int64_t width_;
  std::vector<placed_problem::question> questions_;
  gridfold::dynamic::accumulator_kind kind_{};
};

/// 0, up to `most` places at random in order, and `rows`.
std::vector<int64_t> draw_cuts(int64_t rows, int most, std::mt19937_64& random);

/// A test for the CPU alone, and one that mixes in the GPU.
class accumulators : public testing::TestWithParam<bool> {
 protected:
  void SetUp() override {
    if (GetParam()) REQUIRE_GPU();
  }
};

}  // namespace support
