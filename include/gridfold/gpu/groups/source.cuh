// Where groups lie, and the general way to read a share of one: value by value, through any reader, mask and order of
// rows.
#pragma once

#include "gridfold/gpu/load.cuh"
#include "gridfold/group/lanes.cuh"
#include "gridfold/plan/teams.hpp"
#include "gridfold/statistics/quick_lanes.hpp"

namespace gridfold::detail {

/// Where the parts of a grouping by rows lie. The arrays but the first are optional.
struct segment_table {
  integers offsets;              ///< Their differences are the parts' lengths.
  integers begins;               ///< The parts' first positions, if not the offsets.
  const uint32_t* rows;          ///< The row at each position, if not that very one.
  const int64_t* outputs;        ///< Of a list: which result is each part's. Its indices count from its first position.
  const int64_t* second_shifts;  ///< Of a list of pairs: how much further on each second array lies.
};

/// Positions of one group that some lanes take in turn.
struct share {
  int64_t part;
  int64_t feature;
  int64_t begin;
  int count;
  int rank;  ///< This lane's turn.
  int sharing;
  bool in_packs;
};

template <class T, int Packs, bool Paired>
using batch_of = std::conditional_t<Paired, paired_batch<T, Packs>, batch<T, Packs>>;

/// Segments have a table and one reduced dimension. A kernel that is in no hurry serves `either`.
enum class traversal : uint8_t { axes, segments, either };

template <class Reader, class T, traversal Kind>
struct group_source {
  using loader = batch_loader<Reader, T>;
  static constexpr bool may_have_table = Kind != traversal::axes;
  static constexpr bool has_one_run = Kind == traversal::segments;
  static constexpr int per_pack = pack_size<T>;

  Reader reader;
  const uint8_t* mask;
  dtype type;
  group_map map;
  segment_table table;

  __device__ __forceinline__ bool has_table() const {
    return has_one_run || (may_have_table && table.offsets.data != nullptr);
  }

  __device__ __forceinline__ int64_t first_position(int64_t part) const {
    if (!has_table()) return 0;
    return table.begins.data != nullptr ? table.begins[part] : table.offsets[part];
  }

  __device__ __forceinline__ int64_t length_of(int64_t part) const {
    return has_table() ? table.offsets[part + 1] - table.offsets[part] : map.length;
  }

  __device__ __forceinline__ int64_t output_of(int64_t part, int64_t feature) const {
    const int64_t within = map.feature_offset(of_output, feature);
    if (!has_table()) return within;
    return table.outputs != nullptr ? table.outputs[part] : part * map.features.value + within;
  }

  /// What argmin and argmax answer for a position.
  __device__ __forceinline__ int64_t index_of(int64_t part, int64_t position) const {
    if (may_have_table && table.rows != nullptr) return table.rows[position];
    return may_have_table && table.outputs != nullptr ? position - table.begins[part] : position;
  }

  /// Calls `use(position, length, done)` for each run of a share, which starts `done` positions into it.
  template <class Use>
  __device__ __forceinline__ void for_each_run(const share& mine, Use use) const {
#pragma unroll 1
    for (int done = 0; done < mine.count;) {
      const int length =
          has_one_run ? mine.count : static_cast<int>(map.rest_of_run(mine.begin + done, mine.begin + mine.count));
      use(mine.begin + done, length, done);
      done += length;
    }
  }

  __device__ __forceinline__ int64_t position_offset(operand which, int64_t position) const {
    return has_one_run ? position * map.run.stride[which] : map.position_offset(which, position);
  }

  /// Calls `use(batch, step)` for each of the lane's batches, in order. Its `first` counts from the share's first
  /// position, and the values of a pack lie `step` apart.
  template <int Packs, class Use>
  __device__ __forceinline__ void read(const share& mine, Use use) const {
    for_each_run(mine, [&](int64_t position, int length, int done) {
      const bool is_gathered = may_have_table && table.rows != nullptr;
      const auto start = [&](operand which) {
        return map.feature_offset(which, mine.feature) + (is_gathered ? 0 : position_offset(which, position));
      };
      run from{is_gathered ? table.rows + position : nullptr, start(of_values), 0, nullptr};
      if constexpr (has_second<Reader>) {
        from.second =
            start(of_second) + (may_have_table && table.second_shifts != nullptr ? table.second_shifts[mine.part] : 0);
      }
      if (mask != nullptr) from.flags = mask + start(of_mask);
      const int step = 1 << mine.sharing;
#pragma unroll 1
      for (int at = mine.rank; at < length; at += Packs * per_pack * step) {
        batch_of<T, Packs, is_zipped<Reader>> values;
        values.locate(done + at, per_pack * step);
        read_batch(values, from, at, step, length - 1);
        use(values, step);
      }
    });
  }

 private:
  struct run {
    const uint32_t* rows;
    int64_t first;
    int64_t second;
    const uint8_t* flags;
  };

  /// In place of values beyond the `last` it reads that one again, so that no load waits for a branch.
  template <class Batch>
  __device__ __forceinline__ void read_batch(Batch& values, const run& from, int at, int step, int last) const {
    values.keep = 0;
#pragma unroll
    for (int p = 0; p < Batch::size / per_pack; ++p) {
      values.packs[p] = {};
      if constexpr (is_zipped<Reader>) values.second.packs[p] = {};
#pragma unroll
      for (int i = 0; i < per_pack; ++i, at += step) {
        auto row = static_cast<uint32_t>(least(at, last));
        if (may_have_table && from.rows != nullptr) row = from.rows[row];
        const int64_t x = from.first + row * map.run.stride[of_values];
        const int64_t y = from.second + row * map.run.stride[of_second];
        if constexpr (is_zipped<Reader>) {
          values.packs[p].put(i, detail::bit_cast<T>(read_value(reader.first, x)));
          values.second.packs[p].put(i, detail::bit_cast<T>(read_value(reader.second, y)));
        } else {
          values.packs[p].put(i, detail::bit_cast<T>(read_value(reader, x, y)));
        }
        const uint8_t flag = from.flags != nullptr ? from.flags[row * map.run.stride[of_mask]] : 1;
        values.keep |= typename Batch::mask{at <= last && flag != 0} << (p * per_pack + i);
      }
    }
  }
};

}  // namespace gridfold::detail
