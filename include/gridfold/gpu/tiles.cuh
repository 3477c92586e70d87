// Which values of a whole array each warp reads. A tile is a batch for each of its threads.
#pragma once

#include "gridfold/gpu/load.cuh"
#include "gridfold/group/lanes.cuh"
#include "gridfold/plan/whole.hpp"

namespace gridfold::detail {

/// Warps take tiles in turn, and threads packs in turn, so that the grid reads one moving window of memory.
/// `InOrder`, each warp has consecutive tiles instead, and each thread consecutive packs.
template <class Reader, class T, bool InOrder>
class warp_tiles {
  using loader = batch_loader<Reader, T>;

 public:
  using batch_type = typename loader::batch_type;

  // The warp's tiles start at begin, begin + step, and so on before end.
  int64_t begin;
  int64_t end;
  int64_t step;

  __device__ __forceinline__ warp_tiles(const input<Reader>& values, dtype type, const gpu_plan& plan, unsigned block,
                                        unsigned warp)
      : values_(values), type_(type) {
    const int64_t length = InOrder ? plan.tiles_per_warp * tile_size : tile_size;
    begin = (block * plan.warps + warp) * length - plan.skew;
    end = warp >= plan.warps ? begin : InOrder ? least(begin + length, values.size) : values.size;
    step = int64_t{tile_size} * (InOrder ? 1 : plan.blocks * plan.warps);
  }

  /// Whether a tile is the warp's, and hangs over neither end of the array.
  __device__ __forceinline__ bool is_inside(int64_t tile) const { return tile >= 0 && tile + tile_size <= end; }

  /// This thread's batch of a tile that is inside, with no regard to a mask.
  __device__ __forceinline__ batch_type load_whole(int64_t tile) const {
    return loader::template load<false>(values_, type_, first_of(tile), pack_stride, true);
  }

  /// Of a batch loaded earlier, only the values need have stayed in registers.
  __device__ __forceinline__ static batch_type located(batch_type values, int64_t tile) {
    values.locate(first_of(tile), pack_stride);
    return values;
  }

  __device__ __forceinline__ batch_type load_any(int64_t tile) const {
    int64_t first = first_of(tile);
    asm volatile("" : "+l"(first));  // Or a loop over one tile keeps all its addresses, in a dozen registers.
    return loader::template load<true>(values_, type_, first, pack_stride, is_inside(tile));
  }

 private:
  static constexpr int tile_size = warp_size * batch_type::size;
  static constexpr int pack_stride = InOrder ? batch_type::per_pack : warp_size * batch_type::per_pack;

  __device__ __forceinline__ static int64_t first_of(int64_t tile) {
    return tile + static_cast<int>(lane_index()) * (InOrder ? batch_type::size : batch_type::per_pack);
  }

  const input<Reader>& values_;
  dtype type_;
};

}  // namespace gridfold::detail
