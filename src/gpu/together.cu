// A list as one array: the whole-array kernel, with tiles that look up their array and widen its values.
#include "gpu/kernels.cuh"
#include "gpu/upload.cuh"
#include "gridfold/gpu/strategies/single_pass.cuh"

namespace gridfold::detail {
namespace {

/// Each array has whole tiles to itself, the first of which starts on a boundary of its packs.
struct tiled_array {
  const void* data;
  int64_t first_index;
  int64_t tile_and_type;  ///< Its first tile, above a byte for its type.
};

template <class W, bool Paired>
struct tiled_list {
  using value_type = W;
  static constexpr int tile_size = warp_size * pack_size<W> * (Paired ? 2 : 4);

  const tiled_array* arrays;  ///< And one more, for where the last ends.
  const void* const* seconds;
  int64_t count;

  GRIDFOLD_INLINE static int skew(const void* data, dtype type) {
    return static_cast<int>(reinterpret_cast<uintptr_t>(data) >> trailing_zeros(size_of(type)) & (pack_size<W> - 1));
  }
};

template <class W>
struct widen_to {
  bool is_bfloat;

  GRIDFOLD_INLINE W operator()(uint16_t bits) const {
    return (*this)(is_bfloat ? ieee::widen(bfloat16{bits}) : ieee::widen(float16{bits}));
  }

  GRIDFOLD_INLINE W operator()(float value) const {
    if constexpr (sizeof(W) == 8) return to_double(value);
    return value;
  }
};

}  // namespace

template <class W, bool Paired>
class warp_tiles<tiled_list<W, Paired>, W, false> {
  using list_type = tiled_list<W, Paired>;
  static constexpr int tile_size = list_type::tile_size;
  static constexpr int packs = tile_size / warp_size / pack_size<W>;

 public:
  using batch_type = std::conditional_t<Paired, paired_batch<W, packs>, batch<W, packs>>;

  // These count tiles.
  int64_t begin;
  int64_t end;
  int64_t step;

  __device__ __forceinline__ warp_tiles(const input<list_type>& values, dtype /*type*/, const gpu_plan& plan,
                                        unsigned block, unsigned warp)
      : begin(block * plan.warps + warp),
        end(warp >= plan.warps ? begin : values.size / tile_size),
        step(plan.blocks * plan.warps),
        list_(values.reader) {}

  __device__ __forceinline__ bool is_inside(int64_t tile) const { return tile < end && find(tile).is_inside(); }
  __device__ __forceinline__ batch_type load_whole(int64_t tile) const { return load(find(tile), true); }

  __device__ __forceinline__ batch_type load_any(int64_t tile) const {
    const place at = find(tile);
    return load(at, at.is_inside());
  }

  __device__ __forceinline__ batch_type located(batch_type values, int64_t tile) const {
    const place at = find(tile);
    values.locate(list_.arrays[current_].first_index + at.mine(), pack_stride);
    return values;
  }

 private:
  static constexpr int pack_stride = warp_size * pack_size<W>;

  /// Of a tile in the current array.
  struct place {
    const void* data;
    dtype type;
    int64_t first;
    int64_t size;

    __device__ __forceinline__ bool is_inside() const { return first >= 0 && first + tile_size <= size; }
    __device__ __forceinline__ int64_t mine() const { return first + static_cast<int>(lane_index()) * pack_size<W>; }
  };

  __device__ __forceinline__ int64_t first_tile(int array) const { return list_.arrays[array].tile_and_type >> 8; }

  /// The warp's lanes search together.
  __device__ __forceinline__ place find(int64_t tile) const {
    if (tile < first_tile(current_) || tile >= first_tile(current_ + 1)) {
      current_ = 0;
      for (int span = static_cast<int>(list_.count); span > 1;) {
        span = divide_up(span, +warp_size);
        const int64_t probe = current_ + int64_t{lane_index()} * span;
        const unsigned before =
            __ballot_sync(whole_warp, probe < list_.count && first_tile(static_cast<int>(probe)) <= tile);
        current_ += (count_ones(before) - 1) * span;
      }
    }
    const tiled_array array = list_.arrays[current_];
    const auto type = static_cast<dtype>(array.tile_and_type & 255);
    return {array.data, type, (tile - (array.tile_and_type >> 8)) * tile_size - list_type::skew(array.data, type),
            list_.arrays[current_ + 1].first_index - array.first_index};
  }

  __device__ __forceinline__ batch_type load(const place& at, bool inside) const {
    const auto with = [&](auto reader_of) {
      const auto from = [&](const auto& reader) {
        using loader = batch_loader<std::remove_cvref_t<decltype(reader)>, W, packs>;
        return loader::template load<false>({reader, at.size, {}}, dtype_of<W>, at.mine(), pack_stride, inside);
      };
      const auto first = reader_of(at.data);
      if constexpr (Paired) {
        return from(zipped<decltype(reader_of(at.data)), decltype(reader_of(at.data))>{
            first, reader_of(list_.seconds[current_])});
      } else {
        return from(first);
      }
    };
    const auto widened = [&]<class Narrow>(Narrow) {
      return with([&](const void* data) {
        return mapped<const Narrow*, widen_to<W>>{static_cast<const Narrow*>(data), {at.type == dtype::bfloat16}};
      });
    };
    batch_type values;
    if (at.type == dtype_of<W>) {
      values = with([](const void* data) { return static_cast<const W*>(data); });
    } else if (sizeof(W) == 4 || at.type != dtype::float32) {
      values = widened(uint16_t{});
    } else if constexpr (sizeof(W) == 8) {
      values = widened(float{});
    }
    values.first += list_.arrays[current_].first_index;
    return values;
  }

  const list_type& list_;
  mutable int current_ = 0;
};

template <class W>
void reduce_together_on_gpu(gpu_call& call, const list_of_arrays& all, std::span<const dynamic::request> requests) {
  call.scratch().leave_callers_scratch();  // The whole-array kernel needs all of it.
  for_each_job<W>(dtype_of<W>, all.skip_nan, requests, [&]<bool Paired>(const auto& job, std::bool_constant<Paired>) {
    using reader = tiled_list<W, Paired>;
    std::vector<int64_t> words;
    std::vector<int64_t> seconds;
    words.reserve((Paired ? 4 : 3) * all.arrays.entries().size() + 3);
    int64_t index = 0;
    int64_t tile = 0;
    for (const auto& [type, data, size, second] : all.arrays.entries()) {
      if (size == 0) continue;
      words.push_back(reinterpret_cast<intptr_t>(data));
      words.push_back(index);
      words.push_back(tile << 8 | static_cast<int64_t>(type));
      if (Paired) seconds.push_back(reinterpret_cast<intptr_t>(second));
      index += size;
      tile += divide_up<int64_t>(reader::skew(data, type) + size, reader::tile_size);
    }
    const int64_t count = std::ssize(words) / 3;
    words.insert(words.end(), {0, index, tile << 8});
    words.insert(words.end(), seconds.begin(), seconds.end());
    const int64_t* table = upload(call, words);
    const reader arrays{reinterpret_cast<const tiled_array*>(table),
                        reinterpret_cast<const void* const*>(table + 3 * count + 3), count};
    enqueue_whole(call, input<reader>{arrays, tile * reader::tile_size, {.skip_nan = all.skip_nan}}, job);
  });
}

template void reduce_together_on_gpu<GRIDFOLD_ENCODING>(gpu_call&, const list_of_arrays&,
                                                        std::span<const dynamic::request>);

}  // namespace gridfold::detail
