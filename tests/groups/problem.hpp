// Grouped calls, with each group's members worked out by plain enumeration, and their results held to the contract.
#pragma once

#include "support/contract.hpp"
#include "support/patterns.hpp"

namespace support {

using extents = std::vector<int64_t>;

/// An array with its own memory.
struct strided {
  std::vector<uint64_t> memory;
  extents strides;
  int64_t origin = 0;

  uint64_t at(const extents& index) const;
};

enum class arrangement : uint8_t { dense, any };

/// Row-major; or with axes permuted, reversed, padded or repeated.
strided arrange(const oracle::number_type& type, pattern kind, const extents& shape, arrangement how,
                std::mt19937_64& random);

struct grouped_problem {
  oracle::number_type type;
  extents shape;
  strided x;
  std::optional<strided> y = {};
  std::optional<strided> mask = {};
  bool skip_nan = false;

  gridfold::grouped_by kind = gridfold::grouped_by::axes;
  uint32_t axes = 0;
  int64_t count = 0;
  extents first = {};  ///< Offsets, begins or keys.
  extents second = {};
  gridfold::dtype index_type = gridfold::dtype::int64;
  std::optional<int64_t> if_empty = {};
};

/// With random options: NaN mode, second factors, a mask and a result for empty groups.
grouped_problem draw_problem(const oracle::number_type& type, pattern kind, const extents& shape, arrangement how,
                             std::mt19937_64& random);

/// One group, as a whole-array call would get it.
struct member_list {
  oracle::problem values;
  extents indices;  ///< What argmin and argmax answer for each.
};

using question = placed_problem::question;

/// Results' bits, by question and then by group.
struct answers {
  std::vector<std::vector<uint64_t>> bits;
  gridfold::fault seen;
};

/// Calls `reduce(requests, status)` with outputs for `groups` results each, on one side.
answers collect(bool gpu, const std::vector<question>& questions, int64_t groups,
                const std::function<void(std::span<const gridfold::dynamic::request>, gridfold::status*)>& reduce);

answers ask(bool gpu, const grouped_problem& given, const std::vector<question>& questions, int64_t groups);

/// Every group must have the bits of a whole-array call, and some of them are held to the oracle too.
void expect_as_alone(const std::vector<member_list>& groups, const std::vector<question>& questions, const answers& got,
                     std::optional<int64_t> if_empty);

/// Asks every question at once, and a few alone.
void check_groups(bool gpu, const grouped_problem& given, std::mt19937_64& random);

/// A test for each CPU instruction set, and the GPU.
class groups : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;
  static bool on_gpu() { return GetParam() == "gpu"; }

  /// Calls `check(type, pattern, random)` for `cases` pairs. The slower CPU targets, and sanitizers, get fewer.
  static void for_cases(int cases,
                        const std::function<void(const oracle::number_type&, pattern, std::mt19937_64&)>& check);
};

}  // namespace support
