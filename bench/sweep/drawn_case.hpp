// One case of the group "sweep": a call drawn at random, for either executor.
#pragma once

#include <variant>

#include "../patterns.hpp"
#include "../questions.hpp"
#include "../report.hpp"

namespace bench {

class drawn_case {
 public:
  using subject = std::variant<gridfold::dynamic::groups, gridfold::list_of_arrays>;

  /// No case's results take more.
  static constexpr int64_t most_result_bytes = int64_t{1} << 30;

  /// Its values take from 1 KiB to `most_bytes`, evenly on a logarithmic scale.
  drawn_case(uint64_t seed, int number, int64_t most_bytes);

  /// `memory` has `span_bytes` of the pattern. Offsets or keys are read from a copy of `indices()`.
  subject in(const char* memory, const int32_t* copied_indices) const;

  /// Offsets or keys, drawn anew on each call.
  std::vector<int32_t> indices() const;

  /// With the results from `memory` on, where they take `result_bytes`.
  std::vector<gridfold::dynamic::request> requests_into(char* memory) const;
  int64_t result_bytes() const;

  /// Bit for bit; but products of floats only within their error bound.
  bool agree(char* results, const char* others) const;

  int64_t value_bytes() const { return size_ * size_of(type) * (op == "dot" ? 2 : 1); }
  bool is_small() const { return value_bytes() < 1 << 20; }
  bool is_large() const { return value_bytes() >= 64 << 20 && is_contiguous_; }

  std::string name;
  std::string op;
  gridfold::dtype type;
  pattern kind;
  int64_t span_bytes;

  /// Whether the sweep's targets apply, and not those of logsumexp, unsorted keys or undecidable data.
  bool is_ordinary;

 private:
  enum class grouping : uint8_t { whole, axes, offsets, sorted_keys, keys, each, together };
  class dice;

  std::vector<gridfold::dynamic::request> unplaced_requests() const;
  void draw_values(dice& random);
  std::string draw_shape(dice& random, int64_t size);
  std::string draw_axes(dice& random, int64_t size);
  std::string draw_rows(dice& random, int64_t size);
  std::string draw_list(dice& random, int64_t size);

  grouping by_ = grouping::whole;
  gridfold::layout shape_;
  uint32_t axes_ = 0;
  int64_t size_ = 0;
  int64_t span_ = 0;    ///< From an array's first value to its last.
  int64_t parts_ = 1;   ///< Segments, keys or arrays.
  int64_t groups_ = 1;  ///< Results.
  double unevenness_ = 1;
  uint64_t cut_seed_ = 0;
  int skew_ = 0;  ///< Elements off alignment.
  bool skip_nan_ = false;
  bool is_contiguous_ = true;
};

/// Those of a seed's 500 that the report wants. Their names start with `where`.
std::vector<drawn_case> draw_cases(const report& out, const std::string& where, uint64_t seed, int64_t most_bytes);

}  // namespace bench
