#include "summary.hpp"

#include "gpu_reducer.hpp"
#include "gridfold/cpu/loops.hpp"
#include "gridfold/system.hpp"
#include "values.hpp"

namespace gridfold::cli {
namespace {

/// In the order of `summary::names`.
constexpr auto operations = dynamic::description_fields;

constexpr size_t place_of(operation op) { return std::ranges::find(operations, op) - operations.begin(); }

number number_at(const output& result) {
  return visit(result.type, [&]<class T>(std::type_identity<T>) -> number {
    const auto value = detail::from_bytes<T>(result.address);
    if constexpr (float_element<T>) {
      return real{to_double(value), result.type};
    } else if constexpr (std::same_as<T, bool>) {
      return value;
    } else {
      return std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>{value};
    }
  });
}

summary summarise_values(const dynamic::sequence& values, const summary_options& options, const cpu& threads) {
  std::array<uint64_t, operations.size()> results{};
  std::array<dynamic::request, operations.size()> requests;
  for (size_t i = 0; i < operations.size(); ++i) {
    requests[i] = {operations[i],
                   {&results[i], dynamic::usual_result(operations[i], values.type, true), true},
                   options.correction};
  }
  const auto reduce = [&] {
    options.gpu != nullptr ? options.gpu->describe(values, requests) : dynamic::reduce(threads, values, requests);
  };

  summary found{};
  try {
    reduce();
  } catch (const std::overflow_error&) {
    // Only the sum can overflow, and the other fields are still worth having.
    found.has_overflow = true;
    requests[place_of(operation::sum)].to.type = dtype::float64;
    reduce();
  }
  for (size_t i = 0; i < operations.size(); ++i) found.fields[i] = number_at(requests[i].to);
  if (found.has_overflow) found.fields[place_of(operation::sum)] = overflowed{};
  found.has_nonfinite = results[place_of(operation::nans)] + results[place_of(operation::infs)] > 0;
  return found;
}

summary summarise_array(const input_file& file, const stored_array& array, const summary_options& options,
                        const cpu& threads, progress_bar& progress) {
  const dynamic::sequence values = values_of(file, array);
  std::atomic<int64_t> values_read = 0;
  const auto read_and_report = [&](int64_t first, int64_t count, void* to) {
    values.read(first, count, to);
    // A second pass is no progress.
    if (values_read.fetch_add(count) < values.size) progress.advance(count * array.stored_width());
  };
  summary found = summarise_values({values.type, values.size, read_and_report, options.skip_nan}, options, threads);
  if (array.is_column_major && array.shape.size() > 1) {
    for (const operation op : {operation::argmin, operation::argmax}) {
      auto& index = std::get<int64_t>(found.fields[place_of(op)]);
      index = first_in_row_major(values, array.shape, index);
    }
  }
  return found;
}

}  // namespace

std::vector<std::optional<summary>> summarise(const input_file& file, const std::vector<stored_array>& arrays,
                                              const summary_options& options, progress_bar& progress) {
  std::vector<std::optional<summary>> summaries(arrays.size());
  // Arrays that are small beside a thread's share of the file get a thread each, which keeps all the threads busy
  // almost to the end. The others take turns at all the threads.
  const uint64_t small_bytes = file.size() / (4 * cpu_threads());
  std::vector<size_t> small;
  for (size_t i = 0; i < arrays.size(); ++i) {
    if (!arrays[i].can_be_checked()) continue;
    if (options.gpu == nullptr && arrays[i].bytes <= small_bytes) {
      small.push_back(i);
    } else {
      summaries[i] = summarise_array(file, arrays[i], options, cpu{}, progress);
    }
  }
  if (small.empty()) return summaries;
  detail::for_each_part(cpu{}, static_cast<int>(small.size()), [&](int part) {
    summaries[small[part]] = summarise_array(file, arrays[small[part]], options, cpu{.threads = 1}, progress);
  });
  return summaries;
}

}  // namespace gridfold::cli
