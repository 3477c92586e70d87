// Accumulators: a stream of chunks, from the CPU and GPUs in any order, gives the very bits of one call on all of them.
// Link gridfold::gridfold.
#pragma once

#include "gridfold/gridfold.hpp"

namespace gridfold {

struct accumulator_options {
  bool skip_nan = false;
};

namespace detail {

template <class T, bool ByColumns>
struct accumulated {
  using is_subject = void;
  const dynamic::accumulator& totals;
};

template <class T, bool ByColumns>
struct facts_about<accumulated<T, ByColumns>> {
  using value = T;
  static constexpr bool has_one_result = !ByColumns;
  static int64_t results(const accumulated<T, ByColumns>& subject) { return subject.totals.results(); }

  template <class Operation>
  static constexpr void check() {}
};

template <class T, class Operation>
dynamic::accumulator_kind kind_for(const Operation& op, bool by_columns, accumulator_options options) {
  dynamic::accumulator_kind kind{0, dtype_of<T>, by_columns, options.skip_nan};
  const auto note = [&]<class Part>(const task<Part>& part) {
    static_assert(!folded<Part>, "gridfold: an accumulator takes only the built-in operations");
    kind.operations |= bit_of(Part::id);
    if constexpr (requires { part.op.correction; }) kind.correction = part.op.correction;
  };
  unbundle([&](const auto&... each) { (note(each.untyped), ...); },
           tasks_of(op, static_cast<result_of<Operation, T>*>(nullptr)));
  return kind;
}

}  // namespace detail

/// For a built-in operation, `describe` or a `fuse` of them, over values of T. `dynamic::accumulator` says more of
/// each call.
template <class Operation, element T, bool ByColumns = false>
class accumulator {
 public:
  explicit accumulator(Operation op = {}, accumulator_options options = {})
      : op_(op), totals_(detail::kind_for<T>(op, ByColumns, options)) {}

  /// An array or a view, or a `zip` of two for dot, with or without `where`.
  template <executor Executor, class Values>
  void add(const Executor& on, const Values& chunk, std::optional<int64_t> start = {}) {
    totals_.add(on, untyped(chunk), start);
  }

  template <class Values>
  void feed(const gpu& on, const Values& chunk_on_host, std::optional<int64_t> start = {}) {
    totals_.feed(on, untyped(chunk_on_host), start);
  }

  void merge(const accumulator& other) { totals_.merge(other.totals_); }
  void all_reduce(communicator& ranks) { totals_.all_reduce(ranks); }
  void reset() { totals_.reset(); }

  /// As `gf::reduce`, for the chunks so far. By columns it is a vector.
  template <class Result = void>
  auto result() const {
    return detail::reduce<detail::compiled_route, Result>(cpu{}, subject(), op_);
  }

  /// As `gf::reduce_into`.
  template <executor Executor, class... Outputs>
  void result_into(const Executor& on, Outputs&&... outputs) const {
    detail::reduce_into<detail::compiled_route>(on, subject(), op_, outputs...);
  }

  std::vector<std::byte> to_bytes() const { return totals_.to_bytes(); }
  void load(std::span<const std::byte> saved) { totals_.load(saved); }

 private:
  detail::accumulated<T, ByColumns> subject() const { return {totals_}; }

  template <class Values>
  static dynamic::groups untyped(const Values& chunk) {
    const auto [values, shape] = detail::as_shaped(chunk);
    using reader = std::remove_const_t<decltype(values.reader)>;
    static_assert(detail::is_in_memory<reader>,
                  "gridfold: an accumulator takes arrays in memory, not maps or iterators");
    static_assert(dtype_of<detail::value_of<reader>> == dtype_of<T>,
                  "gridfold: a chunk must have the accumulator's type");
    detail::check_pairing<reader, std::conditional_t<std::same_as<Operation, dot>, dot, sum>>();
    return {detail::compiled_route::array_of(values), shape, {}};
  }

  Operation op_;
  dynamic::accumulator totals_;
};

/// It reduces only the chunks' first axis, and has a result for each index of their others.
template <class Operation, element T>
using column_accumulator = accumulator<Operation, T, true>;

}  // namespace gridfold
