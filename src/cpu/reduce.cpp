// The compiled families on the CPU, for an array, a sequence or a list.
#include <memory>

#include "families.hpp"
#include "gridfold/cpu/call.hpp"

namespace gridfold {
namespace {

using namespace detail;

/// Gives `totals` the values of an array from `begin` up to `end`, as W.
template <class W, bool Paired, class Totals>
void add_widened(Totals& totals, const list::entry& array, int64_t begin, int64_t end, int64_t shift) {
  if (array.type == dtype_of<W>) {
    return totals.add(input_of<W, Paired>({array.type, array.data, array.size, array.second}), begin, end, shift);
  }
  for (; begin < end; begin += Totals::buffer_size) {
    const int64_t size = least<int64_t>(end - begin, Totals::buffer_size);
    W wide[2][Totals::buffer_size];
    visit(array.type, [&]<class T>(std::type_identity<T>) {
      if constexpr (float_element<T> && sizeof(T) < sizeof(W)) {
        for (int side = 0; side < (Paired ? 2 : 1); ++side) {
          const T* from = static_cast<const T*>(side == 0 ? array.data : array.second) + begin;
          std::transform(from, from + size, wide[side], [](T value) { return ieee::widen(value); });
        }
      }
    });
    totals.add(input_of<W, Paired>({dtype_of<W>, wide[0], size, wide[1]}), 0, size, shift + begin);
  }
}

template <class W>
void reduce_together(cpu_call& call, const list_of_arrays& all, std::span<const dynamic::request> requests) {
  const std::vector<list::entry>& arrays = all.arrays.entries();
  std::vector<int64_t> starts{0};
  for (const list::entry& array : arrays) starts.push_back(starts.back() + array.size);
  for_each_job<W>(
      dtype_of<W>, all.skip_nan, requests, [&]<class Job, bool Paired>(Job job, std::bool_constant<Paired>) {
        job.faults = call.faults();
        reduce_sequence(call.executor(), starts.back(), job, [&](cpu_totals<Job>& totals, int64_t begin, int64_t end) {
          for (auto i = std::ranges::upper_bound(starts, begin) - starts.begin() - 1; begin < end; ++i) {
            const int64_t stop = least(starts[i + 1], end);
            add_widened<W, Paired>(totals, arrays[i], begin - starts[i], stop - starts[i], starts[i]);
            begin = stop;
          }
        });
      });
}

template <class T>
void reduce_on_demand(cpu_call& call, const dynamic::sequence& values, std::span<const dynamic::request> requests) {
  for_each_job<T>(
      values.type, values.skip_nan, requests, [&]<class Job, bool Paired>(Job job, std::bool_constant<Paired>) {
        if constexpr (!Paired) {
          job.faults = call.faults();
          reduce_sequence(call.executor(), values.size, job, [&](cpu_totals<Job>& totals, int64_t begin, int64_t end) {
            const int64_t most = least<int64_t>(dynamic::sequence::most_bytes / sizeof(T), end - begin);
            const auto buffer = std::make_unique_for_overwrite<T[]>(most);
            for (; begin < end; begin += most) {
              const int64_t count = least(end - begin, most);
              values.read(begin, count, buffer.get());
              totals.add(input<const T*>{buffer.get(), count, {}}, 0, count, begin);
            }
          });
        }
      });
}

/// Short arrays share the threads, and long ones take turns at all of them.
void reduce_each(const cpu& executor, const list_of_arrays& all, std::span<const dynamic::request> requests) {
  const std::vector<list::entry>& arrays = all.arrays.entries();
  const auto one = [&](const cpu& on, size_t i) {
    std::vector<dynamic::request> own(requests.begin(), requests.end());
    for (auto& [op, to, correction] : own) {
      to.address = static_cast<char*>(to.address) + i * (to.stride != 0 ? to.stride : size_of(to.type));
    }
    const list::entry& array = arrays[i];
    const dynamic::array values{array.type, array.data, array.size, array.second, {.skip_nan = all.skip_nan}};
    if (!all.if_empty) return dynamic::reduce(on, values, own);
    dynamic::reduce(on, dynamic::groups{values, row_major({array.size}), {.if_empty = all.if_empty}}, own);
  };
  const auto is_long = [&](size_t i) { return plan_on_cpu(arrays[i].size, size_of(arrays[i].type)).parts > 4; };
  int64_t short_values = 0;
  for (size_t i = 0; i < arrays.size(); ++i) {
    is_long(i) ? one(executor, i) : void(short_values += arrays[i].size + 1024);
  }
  const int parts = plan_on_cpu(short_values, sizeof(float)).parts;
  for_each_part(executor, parts, [&](int part) {
    for (size_t i = part; i < arrays.size(); i += parts) {
      if (!is_long(i)) one({1, executor.watcher}, i);
    }
  });
}

}  // namespace

void dynamic::reduce(const cpu& executor, const array& values, std::span<const request> requests, status* faults) {
  const delivery how{true, faults};
  check_requests(values, requests, how);
  cpu_call call(executor, how);
  visit_encoding(values.type, [&]<class T>(std::type_identity<T>) { run_requests<T>(call, values, requests); });
}

void dynamic::reduce(const cpu& executor, const sequence& values, std::span<const request> requests, status* faults) {
  const delivery how{true, faults};
  // The checks want an address, which nothing reads.
  const uint64_t stand_in = 0;
  check_requests(array{values.type, &stand_in, values.size}, requests, how);
  cpu_call call(executor, how);
  for (const request& each : requests) cpu_call::check_output(each.to);
  visit_encoding(values.type, [&]<class T>(std::type_identity<T>) { reduce_on_demand<T>(call, values, requests); });
  call.finish();
}

void dynamic::reduce(const cpu& executor, const list_of_arrays& all, std::span<const request> requests,
                     status* faults) {
  const delivery how{true, faults};
  check_requests(all, requests, how);
  cpu_call call(executor, how);
  check_memory(call, all, requests);
  if (!all.are_together) return reduce_each(executor, all, requests);
  has_doubles(all) ? reduce_together<double>(call, all, requests) : reduce_together<float>(call, all, requests);
}

}  // namespace gridfold
