// dynamic::accumulator: the checks on its calls, and its results on the host.
#include "accumulator/accumulation.hpp"
#include "accumulator/finish.hpp"
#include "gridfold/cpu/call.hpp"

namespace gridfold::dynamic {
namespace {

using namespace detail;

/// A chunk that an accumulator can take.
struct checked_chunk {
  checked_chunk(accumulation& state, const groups& chunk, std::optional<int64_t> given_start) : values(chunk) {
    state.check();
    check_values(state);
    const bool by_columns = state.kind.by_columns;
    start = given_start.value_or(state.next);
    rows = by_columns ? chunk.shape.extent[0] : chunk.values.size;
    if (start < 0 || start > most_index) refuse("start must be from 0 to 2^61, not " + std::to_string(start));

    header its = state.head;
    its.rank = by_columns ? chunk.shape.rank - 1 : 0;
    std::copy_n(chunk.shape.extent + 1, its.rank, its.extent);
    its.seen = state.layout.has_indices ? coverage{rows, start, start + rows} : coverage{rows, 0, 0};
    after = state.head;
    if (after.join(its, 0) != fault::none) join_or_refuse(after, its, 0, "the accumulator", "the chunk");
  }

  void commit(accumulation& state) const {
    state.head = after;
    state.next = state.layout.has_indices ? start + rows : 0;
  }

  groups values;
  int64_t start;
  int64_t rows;
  header after;

 private:
  void check_values(const accumulation& state) {
    const accumulator_kind& kind = state.kind;
    if (values.by.kind != grouped_by::nothing || values.by.if_empty) refuse("a chunk takes no grouping or if_empty");
    if (kind.by_columns && values.shape.rank == 0) refuse("a chunk needs a first axis, which this accumulator reduces");
    if (kind.by_columns) values.by = {.kind = grouped_by::axes, .axes = 1};
    check_requests(values, {}, {true, nullptr});
    array& chunk = values.values;
    if (chunk.type != kind.values) {
      refuse(std::string("the accumulator is for values of type ") + name_of(kind.values) + ", not " +
             name_of(chunk.type));
    }
    if (chunk.size > 0 && state.layout.has_pairs != (chunk.second != nullptr)) {
      refuse(state.layout.has_pairs ? "dot needs a second array" : "only dot takes a second array");
    }
    if (chunk.select.skip_nan && !kind.skip_nan) refuse("skip_nan is an option of the accumulator, not of a chunk");
    chunk.select.skip_nan = kind.skip_nan;
  }
};

void check_results(const accumulator& totals, std::span<const request> requests, delivery how) {
  check_requests(totals.kind().values, {totals.results(), totals.most_values()}, requests, how);
  for (const request& each : requests) {
    if ((totals.kind().operations & bit_of(each.op)) == 0) refuse("the accumulator was not made for this operation");
  }
}

}  // namespace

accumulator::accumulator(const accumulator_kind& kind) : state_(std::make_unique<accumulation>(kind)) {}
accumulator::accumulator(const accumulator& other) : accumulator(other.kind()) { *this = other; }
accumulator::accumulator(accumulator&& other) noexcept = default;
accumulator& accumulator::operator=(accumulator&& other) noexcept = default;
accumulator::~accumulator() = default;

accumulator& accumulator::operator=(const accumulator& other) {
  if (this == &other) return *this;
  accumulation& from = *other.state_;
  if (!state_ || kind() != from.kind) state_ = std::make_unique<accumulation>(from.kind);
  if (from.on_gpu) {
    const std::vector<int64_t> words = from.snapshot();
    state_->assign(from.head, words, 0);
  } else {
    state_->assign(from.head, from.on_host, from.loose_merges);
  }
  state_->next = from.next;
  return *this;
}

void accumulator::add(const cpu& executor, const groups& chunk, std::optional<int64_t> start) {
  const checked_chunk next(*state_, chunk, start);
  if (chunk.values.size > 0) state_->merge_on_host(total_on_cpu(executor, state_->layout, next.values), next.start);
  next.commit(*state_);
}

void accumulator::add(const gpu& executor, const groups& chunk, std::optional<int64_t> start) {
  const checked_chunk next(*state_, chunk, start);
  if (chunk.values.size > 0) add_on_gpu(*state_, executor, next.values, next.after.groups(), next.start);
  next.commit(*state_);
}

void accumulator::feed(const gpu& executor, const groups& chunk, std::optional<int64_t> start) {
  const checked_chunk all(*state_, chunk, start);
  const array& values = all.values.values;
  if (values.size == 0) return all.commit(*state_);
  const operands_in_use used{state_->layout.has_pairs, false, true};
  const bool is_contiguous = values.size == 1 || is_flat(map_groups(chunk.shape, {}, used), used, {});
  if (!is_contiguous || values.select.mask != nullptr || !chunk.stored.is_plain()) {
    refuse("feed takes a contiguous, aligned array in this machine's byte order, with no mask");
  }
  check_on_host(values.data, "feed");
  if (values.second != nullptr) check_on_host(values.second, "feed");

  const int64_t row_size = values.size / all.rows;
  std::vector<int64_t> extents{0};
  std::ranges::copy(all.after.shape(), std::back_inserter(extents));
  feed_to_gpu(executor, values, row_size, [&](const array& piece, int64_t first_row) {
    extents[0] = piece.size / row_size;
    add(executor, {piece, row_major(extents), {}}, all.start + first_row);
  });
}

void accumulator::merge(const accumulator& other) {
  state_->check();
  other.state_->check();
  const header& theirs = other.state_->head;
  const int64_t shift = state_->head.seen.shift_for(theirs.seen);
  header both = state_->head;
  join_or_refuse(both, theirs, shift, "this accumulator", "the other");
  if (theirs.seen.size > 0) {
    state_->merge_on_host(other.state_->snapshot(), shift);
    state_->next = both.seen.end;
  }
  state_->head = both;
}

void accumulator::all_reduce(communicator& ranks) {
  const std::optional<gpu> executor = ranks.executor();
  const auto join_with = [&](accumulation& state) {
    executor ? all_reduce_on_gpu(state, *executor, ranks) : all_reduce_on_host(state, ranks);
  };
  try {
    state_->check();
  } catch (const std::invalid_argument&) {
    // Ranks that have had this error already would wait for us. They get another.
    accumulation stand_in(kind());
    stand_in.head.version = header::after_error;
    join_with(stand_in);
    throw;
  }
  join_with(*state_);
}

void accumulator::reset() { state_->assign(header_of(kind()), {}, 0); }

const accumulator_kind& accumulator::kind() const { return state_->kind; }
std::span<const int64_t> accumulator::shape() const { return state_->head.shape(); }
int64_t accumulator::results() const { return state_->head.groups(); }
int64_t accumulator::most_values() const { return is_unchecked() ? most_accumulated : state_->head.seen.size; }
int64_t accumulator::index_limit() const { return is_unchecked() ? most_index : state_->head.seen.end; }
bool accumulator::is_unchecked() const { return state_->is_unchecked; }

void reduce(const cpu& executor, const accumulator& totals, std::span<const request> requests, status* faults) {
  accumulation& state = totals.internals();
  state.check();
  const delivery how{true, faults};
  check_results(totals, requests, how);
  cpu_call call(executor, how);
  if (totals.results() == 0) return;
  for (const request& each : requests) cpu_call::check_output(each.to);
  const std::vector<int64_t> words = state.snapshot();
  visit_range(state.layout.type, [&]<class S>(S) {
    for (int64_t group = 0; group < totals.results(); ++group) {
      const group_finisher<S> finisher(state.layout, &words[group * state.layout.words]);
      for (const request& each : requests) finisher.finish(each, group, call.faults());
    }
  });
  call.finish();
}

void reduce(const gpu& /*executor*/, const accumulator& totals, std::span<const request> requests) {
  reduce(cpu{}, totals, requests);
}

void reduce_into(const gpu& executor, const accumulator& totals, std::span<const request> requests, status* faults) {
  if (totals.is_unchecked() && faults == nullptr) {
    refuse("the ranks could differ, so after all_reduce on a stream an asynchronous result needs a gf::status*");
  }
  check_results(totals, requests, {false, faults});
  finish_on_gpu(totals.internals(), executor, requests, faults);
}

}  // namespace gridfold::dynamic
