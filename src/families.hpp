// What the library compiles: each family of operations below, for each of the eight encodings.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "gridfold/dynamic.hpp"
#include "gridfold/front_end.hpp"

namespace gridfold::detail {

/// Operations that one traversal finishes. Those that nobody asked for are skipped at run time.
/// A call takes the family that serves the most of its requests, and the earlier of two that serve as many.
using families = type_list<type_list<sum, mean>,                 //
                           type_list<min, max, argmin, argmax>,  //
                           type_list<any, all, count_nonzero>,   //
                           type_list<norm>,                      //
                           type_list<var, stddev, sum, mean>,    //
                           type_list<var, stddev, sum, mean, norm, count, nans, infs, min, max, argmin, argmax>,
                           type_list<dot>,   //
                           type_list<prod>,  //
                           type_list<logsumexp>>;

GRIDFOLD_EITHER_SIDE
template <class... Ts, class Visit>
GRIDFOLD_INLINE void for_each_type(type_list<Ts...> /*types*/, Visit visit) {
  (visit(Ts{}), ...);
}

template <class... Families>
union_of<Families...> operations_in(type_list<Families...> /*families*/);

using all_operations = decltype(operations_in(families{}));

template <class Operation>
GRIDFOLD_INLINE task<Operation> task_of(const dynamic::request& request) {
  task<Operation> result{{}, request.to};
  if constexpr (requires { result.op.correction; }) result.op.correction = request.correction;
  return result;
}

template <class T, bool Paired>
auto input_of(const dynamic::array& values) {
  const auto* first = static_cast<const T*>(values.data);
  if constexpr (Paired) {
    return input<zipped<const T*, const T*>>{{first, static_cast<const T*>(values.second)}, values.size, values.select};
  } else {
    return input<const T*>{first, values.size, values.select};
  }
}

/// Requests that no pass has served yet.
class backlog {
 public:
  explicit backlog(std::span<const dynamic::request> requests) : requests_(requests.begin(), requests.end()) {}

  bool empty() const { return requests_.empty(); }

  template <class... Operations>
  static int served_by(type_list<Operations...> /*family*/, uint32_t wanted) {
    return count_ones(wanted & (bit_of(Operations::id) | ...));
  }

  uint32_t operations() const {
    uint32_t wanted = 0;
    for (const dynamic::request& request : requests_) wanted |= bit_of(request.op);
    return wanted;
  }

  /// A task with no output if there is no such request.
  template <class Operation>
  task<Operation> take() {
    const auto found = std::ranges::find(requests_, Operation::id, &dynamic::request::op);
    if (found == requests_.end()) return {};
    const task<Operation> taken = task_of<Operation>(*found);
    requests_.erase(found);
    return taken;
  }

 private:
  std::vector<dynamic::request> requests_;
};

/// Calls `run(job, is_paired)` for jobs on values of encoding T that between them serve the checked requests.
template <class T, class Run>
void for_each_job(dtype type, bool skip_nan, std::span<const dynamic::request> all_requests, Run run) {
  for (backlog requests(all_requests); !requests.empty();) {
    const uint32_t wanted = requests.operations();
    int most = 0;
    for_each_type(families{}, [&](auto family) { most = std::max(most, backlog::served_by(family, wanted)); });
    for_each_type(families{}, [&]<class... Operations>(type_list<Operations...> family) {
      if (backlog::served_by(family, wanted) != most) return;
      run(make_job<T>(type, skip_nan, requests.take<Operations>()...),
          std::bool_constant<(std::same_as<Operations, dot> || ...)>{});
      most = -1;
    });
  }
}

template <class T, class Call>
void run_requests(Call& call, const dynamic::array& values, std::span<const dynamic::request> requests) {
  // Only an accumulator's requests, whose totals go elsewhere, have no outputs.
  for (const dynamic::request& request : requests) {
    if (request.to.address != nullptr) call.check_output(request.to);
  }
  for_each_job<T>(values.type, values.select.skip_nan, requests,
                  [&]<bool Paired>(const auto& job, std::bool_constant<Paired>) {
                    call.check_input(input_of<T, Paired>(values));
                    enqueue_whole(call, input_of<T, Paired>(values), job);
                  });
  call.finish();
}

/// Of groups that are not a plain array.
template <class T, class Call>
void run_requests(Call& call, const dynamic::groups& all, std::span<const dynamic::request> requests) {
  using enum grouped_by;
  const dynamic::array& values = all.values;
  const bool has_results = check_grouping(all.shape, all.by).groups > 0;
  for (const dynamic::request& request : requests.first(has_results ? requests.size() : 0))
    call.check_output(request.to);
  for_each_array_of(all.by, [&](const void* address, size_t, const char* what) { call.check_array(address, what); });
  for_each_job<T>(values.type, values.select.skip_nan, requests,
                  [&]<bool Paired>(const auto& job, std::bool_constant<Paired>) {
                    call.check_input(input_of<T, Paired>(values));
                    enqueue_groups(call, kinds<axes, offsets, bounds, keys, sorted_keys, runs>{},
                                   with_shape(input_of<T, Paired>(values), all.shape), all.by, job);
                  });
  call.finish();
}

template <class Call>
void check_memory(Call& call, const list_of_arrays& all, std::span<const dynamic::request> requests) {
  const bool has_results = all.are_together || !all.arrays.entries().empty();
  for (const dynamic::request& request : requests.first(has_results ? requests.size() : 0))
    call.check_output(request.to);
  for (const list::entry& array : all.arrays.entries()) {
    if (array.size > 0) call.check_array(array.data, "the values");
    if (array.size > 0 && array.second != nullptr) call.check_array(array.second, "the values");
  }
}

inline bool has_doubles(const list_of_arrays& all) {
  return std::ranges::any_of(all.arrays.entries(),
                             [](const list::entry& array) { return array.type == dtype::float64; });
}

/// Calls `use(std::type_identity<T>{})` with the encoding of a type.
template <class Use>
void visit_encoding(dtype type, Use use) {
  visit(type, [&]<class T>(std::type_identity<T>) { use(std::type_identity<encoding_of<T>>{}); });
}

/// Throws unless every request can be served.
void check_requests(const dynamic::array& values, std::span<const dynamic::request> requests, delivery how);
void check_requests(const dynamic::groups& all, std::span<const dynamic::request> requests, delivery how);
void check_requests(const list_of_arrays& all, std::span<const dynamic::request> requests, delivery how);

/// For `counts.groups` groups of values that have been added up already.
void check_requests(dtype values, group_counts counts, std::span<const dynamic::request> requests, delivery how);

inline void check_is_for_gpu(storage stored) {
  if (!stored.is_plain()) refuse("byte strides and masks that exclude are for gf::cpu alone");
}

/// If checked groups are one, and lie as a plain array does.
std::optional<dynamic::array> as_plain_array(const dynamic::groups& all, std::span<const dynamic::request> requests);

}  // namespace gridfold::detail
