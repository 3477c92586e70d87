#include "gpu/kernels.cuh"
#include "gpu/upload.cuh"
#include "gridfold/gpu/groups/enqueue.cuh"

namespace gridfold::detail {

extern template struct preparing<void>;  // NOLINT(misc-use-internal-linkage): it is in prepare.cu
extern template void clear<void>(const gpu_call&, std::span<char>);
extern template void cut_into_chunks<void>(const gpu_call&, const chunking&);

template <class T>
void run_requests_on_gpu(gpu_call& call, const dynamic::groups& all, std::span<const dynamic::request> requests) {
  run_requests<T>(call, all, requests);
}

template void run_requests_on_gpu<GRIDFOLD_ENCODING>(gpu_call&, const dynamic::groups&,
                                                     std::span<const dynamic::request>);

/// The arrays become segments of one, which starts at the first of them.
template <class T>
void reduce_each_on_gpu(gpu_call& call, const list_of_arrays& all, std::span<const dynamic::request> requests) {
  if constexpr (float_element<T>) {
    const std::vector<list::entry>& arrays = all.arrays.entries();
    std::vector<int64_t> outputs;
    outputs.reserve(arrays.size());
    for (size_t i = 0; i < arrays.size(); ++i) {
      if (arrays[i].type == dtype_of<T>) outputs.push_back(static_cast<int64_t>(i));
    }
    if (outputs.empty()) return;
    const auto count = std::ssize(outputs);
    const list::entry& base = arrays[outputs[0]];
    const auto distance = [](const void* to, const void* from) {
      return (reinterpret_cast<intptr_t>(to) - reinterpret_cast<intptr_t>(from)) / static_cast<intptr_t>(sizeof(T));
    };
    const auto aligned = [](const void* address) {
      return static_cast<const char*>(address) - reinterpret_cast<uintptr_t>(address) % sizeof(T);
    };
    const bool is_paired = requests.front().op == operation::dot;
    const dynamic::array origin{base.type, aligned(base.data), 0, aligned(base.second)};

    std::vector<int64_t> words{0};
    words.reserve(4 * count + 1);
    for (const int64_t i : outputs) words.push_back(words.back() + arrays[i].size);
    for (const int64_t i : outputs) words.push_back(distance(arrays[i].data, origin.data));
    words.insert(words.end(), outputs.begin(), outputs.end());
    for (const int64_t i : is_paired ? outputs : std::vector<int64_t>{}) {
      words.push_back(distance(arrays[i].second, origin.second) - distance(arrays[i].data, origin.data));
    }
    const int64_t* table = upload(call, words);

    const group_map map = map_groups(row_major({greatest<int64_t>(words[count], 2)}),
                                     {.kind = grouped_by::bounds, .count = count}, {is_paired, false, true});
    for_each_job<T>(base.type, all.skip_nan, requests, [&]<bool Paired>(auto job, std::bool_constant<Paired>) {
      job = ready_for_groups(job, all.if_empty);
      enqueue_segments(
          call, input_of<T, Paired>(origin), map, job, true, [](arena&) {},
          [&](auto& source, chunking& /*cuts*/) {
            source.table = {{table, dtype::int64, count + 1},
                            {table + count + 1, dtype::int64, count},
                            nullptr,
                            table + 2 * count + 1,
                            Paired ? table + 3 * count + 1 : nullptr};
          });
    });
  }
}

template void reduce_each_on_gpu<GRIDFOLD_ENCODING>(gpu_call&, const list_of_arrays&,
                                                    std::span<const dynamic::request>);

}  // namespace gridfold::detail
