#include "gpu_reducer.hpp"

#include "gridfold/cpu/loops.hpp"
#include "gridfold/dynamic_accumulator.hpp"
#include "gridfold/system.hpp"

namespace gridfold::cli {

gpu_reducer::gpu_reducer() : buffer_(int64_t{16} << 20) {
  const gpu_survey survey = find_gpus();
  if (survey.gpus.empty()) throw gpu_error("gridfold: --device gpu: " + survey.why_none);
}

void gpu_reducer::describe(const dynamic::sequence& values, std::span<const dynamic::request> requests) {
  dynamic::accumulator totals({dynamic::description_operations, values.type, false, values.skip_nan});
  const int64_t width = size_of(values.type);
  const int64_t each_read = dynamic::sequence::most_bytes / width;
  for (int64_t first = 0; first < values.size; first += std::ssize(buffer_) / width) {
    const int64_t count = std::min(std::ssize(buffer_) / width, values.size - first);
    detail::for_each_part(cpu{}, static_cast<int>(detail::divide_up(count, each_read)), [&](int part) {
      const int64_t at = part * each_read;
      values.read(first + at, std::min(each_read, count - at), &buffer_[at * width]);
    });
    totals.feed(gpu{}, {{values.type, buffer_.data(), count}, detail::row_major({count}), {}});
  }
  dynamic::reduce(gpu{}, totals, requests);
}

}  // namespace gridfold::cli
