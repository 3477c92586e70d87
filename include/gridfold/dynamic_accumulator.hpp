// The compiled library's accumulator, whose operations and type are chosen at run time. accumulator.hpp has the typed
// one.
#pragma once

#include <memory>

#include "gridfold/dynamic.hpp"

namespace gridfold {

namespace detail {
struct accumulation;
}

/// An engine's collectives, as `all_reduce` needs them. ranks/mpi.hpp and ranks/nccl.hpp each have one.
class GRIDFOLD_API communicator {
 public:
  virtual ~communicator() = default;

  virtual int size() const = 0;

  /// If there is one, the collectives are ordered on its stream and their words are on its GPU. If not, they block.
  virtual std::optional<gpu> executor() const { return std::nullopt; }

  /// In place, modulo 2^64. Counts are under 2^31.
  virtual void sum(int64_t* words, int64_t count) = 0;

  /// Gives `all` the `count` words of each rank, in the order of the ranks.
  virtual void gather(const int64_t* mine, int64_t* all, int64_t count) = 0;
};

namespace dynamic {

/// Two accumulators merge only if these are the same.
struct accumulator_kind {
  uint32_t operations;  ///< A `bit_of` each.
  dtype values;
  bool by_columns = false;  ///< Whether only the chunks' first axis is reduced.
  bool skip_nan = false;

  // Totals do not depend on these two, which are kept for whoever opens a saved accumulator.
  dtype result = dtype::other;  ///< Or `other` for the usual ones.
  double correction = 0;

  bool operator==(const accumulator_kind&) const = default;
};

/// Exact totals of a stream of chunks. Like a container, it is for one thread at a time; but calls on any streams are
/// ordered as they were made. A call that is refused, or stopped by a watcher, leaves it as it was.
class GRIDFOLD_API accumulator {
 public:
  explicit accumulator(const accumulator_kind& kind);
  accumulator(const accumulator& other);
  accumulator(accumulator&& other) noexcept;
  accumulator& operator=(const accumulator& other);
  accumulator& operator=(accumulator&& other) noexcept;
  ~accumulator();

  /// The chunk has no grouping. `start` is the index of its first value or row: by default, where the last ended.
  /// On a GPU the call is asynchronous.
  void add(const cpu& executor, const groups& chunk, std::optional<int64_t> start = {});
  void add(const gpu& executor, const groups& chunk, std::optional<int64_t> start = {});

  /// Adds contiguous host memory through the GPU, in pieces whose copies overlap the kernels. It returns once the
  /// memory has been read.
  void feed(const gpu& executor, const groups& chunk, std::optional<int64_t> start = {});

  /// If both have the index 0, the other's indices count on from where this one's end.
  void merge(const accumulator& other);

  /// Every rank must call it, and gets the merge of all in the order of the ranks.
  void all_reduce(communicator& ranks);

  void reset();

  std::vector<std::byte> to_bytes() const;
  static accumulator from_bytes(std::span<const std::byte> saved);

  /// Becomes what was saved, which must be of its kind.
  void load(std::span<const std::byte> saved);

  const accumulator_kind& kind() const;

  /// Of the results: the chunks' axes after the first if it is by columns and has had one, and otherwise none.
  std::span<const int64_t> shape() const;
  int64_t results() const;

  /// No group has more values, and no index is as large.
  int64_t most_values() const;
  int64_t index_limit() const;

  /// Whether an `all_reduce` on a stream may have found that the ranks differ, which results will then report.
  bool is_unchecked() const;

  detail::accumulation& internals() const { return *state_; }

 private:
  std::unique_ptr<detail::accumulation> state_;
};

/// The results so far, of operations that the accumulator was made for. The first two block, and write to the host.
GRIDFOLD_API void reduce(const cpu& executor, const accumulator& totals, std::span<const request> requests,
                         status* faults = nullptr);
GRIDFOLD_API void reduce(const gpu& executor, const accumulator& totals, std::span<const request> requests);
GRIDFOLD_API void reduce_into(const gpu& executor, const accumulator& totals, std::span<const request> requests,
                              status* faults = nullptr);

}  // namespace dynamic
}  // namespace gridfold
