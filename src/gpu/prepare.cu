// What comes before a traversal, compiled once for all encodings.
#include "gpu/upload.cuh"
#include "gridfold/gpu/groups/chunks.cuh"
#include "gridfold/gpu/groups/prepare.cuh"

namespace gridfold::detail {
namespace {

template <int Words>
struct parcel {
  int64_t* to;
  int64_t count;
  int64_t word[Words];

  __device__ __forceinline__ void run() const {
    // The constant cache would serve each lane's word in turn. Through a pointer of unknown kind they load together.
    const int64_t* from = word;
    asm("" : "+l"(from));
    for_each_index(count, [&](int64_t i) { to[i] = from[i]; });
  }
};

/// Returns how many it sent.
template <int Words>
size_t send(const gpu_call& call, std::span<int64_t> to, std::span<const int64_t> words) {
  parcel<Words> next{to.data(), least<int64_t>(std::ssize(words), Words), {}};
  std::copy_n(words.begin(), next.count, next.word);
  call.launch(step_kernel<parcel<Words>>, divide_up<int64_t>(next.count, preparing_threads), preparing_threads, 0,
              next);
  return next.count;
}

}  // namespace

template struct preparing<void>;
template void clear<void>(const gpu_call&, std::span<char>);
template void cut_into_chunks<void>(const gpu_call&, const chunking&);

const int64_t* upload(gpu_call& call, std::span<const int64_t> words) {
  // A launch copies all of its argument, which can have 32,764 bytes.
  constexpr size_t few = 500;
  constexpr size_t some = 2000;
  constexpr size_t most = 4090;
  auto* const table = call.scratch().take<int64_t>(std::ssize(words));
  for (size_t sent = 0; sent < words.size();) {
    const auto rest = words.subspan(sent);
    const auto next = rest.size() <= few ? send<few> : rest.size() <= some ? send<some> : send<most>;
    sent += next(call, {table + sent, rest.size()}, rest);
  }
  return table;
}

}  // namespace gridfold::detail
