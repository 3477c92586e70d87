#include "accumulator.hpp"

#include "operands.hpp"
#include "reduce.hpp"
#include "results.hpp"

namespace gridfold::python {
namespace {

using enum call_lock::use;

std::optional<int64_t> start_of(nb::handle start) {
  return start.is_none() ? std::nullopt : std::optional(integer_of(start, "start"));
}

/// Its collectives are called without the GIL.
class python_communicator final : public communicator {
 public:
  explicit python_communicator(nb::handle engine) : engine_(engine), size_(nb::cast<int>(engine.attr("size"))) {}

  int size() const override { return size_; }
  std::optional<gpu> executor() const override { return on; }

  void sum(int64_t* words, int64_t count) override {
    const nb::gil_scoped_acquire acquired;
    engine_.attr("sum")(reinterpret_cast<uintptr_t>(words), count);
  }

  void gather(const int64_t* mine, int64_t* all, int64_t count) override {
    const nb::gil_scoped_acquire acquired;
    engine_.attr("gather")(reinterpret_cast<uintptr_t>(mine), reinterpret_cast<uintptr_t>(all), count);
  }

  std::optional<gpu> on;

 private:
  nb::handle engine_;
  int size_;
};

}  // namespace

operands accumulator::chunk_of(nb::handle x, nb::handle y, nb::handle where) const {
  if (asked_.is_dot() == y.is_none())
    refuse_type(y.is_none() ? "a chunk for dot is two arrays" : "only dot takes a second array");
  operands chunk(x, asked_.is_dot() ? y : nb::handle(), where, asked_);
  if (chunk.first().type != kind().values) {
    refuse_type(std::string("the accumulator is for values of type ") + name_of(kind().values) + ", not " +
                name_of(chunk.first().type));
  }
  return chunk;
}

/// Results stay on a GPU once a chunk has been there.
void accumulator::take_after(const array& chunk) {
  if (like_ && like_->from == chunk.from && like_->device == chunk.device) return;
  if (like_ && like_->device != on_cpu && chunk.device == on_cpu) return;
  like_.emplace(chunk.from->empty(chunk.source, nb::make_tuple(0), static_cast<int>(dtype::uint8)));
}

void accumulator::add(nb::handle x, nb::handle y, nb::handle start, nb::handle where) {
  const operands chunk = chunk_of(x, y, where);
  const std::optional<int64_t> first = start_of(start);
  const call_lock::scope held(lock_, extends);
  with_runner(chunk.first(), chunk.groups().values.size, false, true, [&](auto& runner) {
    runner.run([&](const auto& executor, auto... /*faults*/) { totals_.add(executor, chunk.groups(), first); });
  });
  take_after(chunk.first());
}

void accumulator::feed(nb::handle x, nb::handle y, nb::handle start, int device) {
  const operands chunk = chunk_of(x, y, nb::none());
  if (chunk.first().device != on_cpu) detail::refuse("feed is for an array on the host; add takes one on a GPU");
  const std::optional<int64_t> first = start_of(start);
  const call_lock::scope held(lock_, extends);
  {
    const cuda::device_scope scope(device);
    const nb::gil_scoped_release released;
    totals_.feed(gpu{}, chunk.groups(), first);
  }
  take_after(chunk.first());
}

void accumulator::merge(accumulator& other) {
  // In the order of their addresses, so that two threads that merge each into the other do not deadlock.
  const bool is_first = std::less_equal{}(this, &other);
  const call_lock::scope held(is_first ? lock_ : other.lock_, is_first ? extends : reads);
  const call_lock::scope also_held(is_first ? other.lock_ : lock_, is_first ? reads : extends);
  {
    const nb::gil_scoped_release released;
    totals_.merge(other.totals_);
  }
  if (other.like_) take_after(*other.like_);
}

void accumulator::all_reduce(nb::handle engine) {
  python_communicator ranks(engine);
  const nb::object on_its_gpu = engine.attr("like");
  const call_lock::scope held(lock_, rewrites);
  if (on_its_gpu.is_none()) {
    const nb::gil_scoped_release released;
    return totals_.all_reduce(ranks);
  }
  const array like(on_its_gpu);
  gpu_runner runner(like, false, true);
  runner.run([&](const gpu& executor, status* /*faults*/) {
    ranks.on = executor;
    totals_.all_reduce(ranks);
  });
  runner.finish();
  if (!like_) take_after(like);
}

nb::object accumulator::result(nb::handle out, bool checks) {
  const call_lock::scope held(lock_, reads);
  const array like = like_ ? *like_ : array(nb::float_(0.0));
  const results answers(asked_, kind().values, totals_.shape(), {&like, 1}, totals_.index_limit(), out);
  const bool can_fault =
      totals_.is_unchecked() || can_overflow(answers.requests(), kind().values, totals_.most_values());
  // As a long call, since it may wait for a GPU.
  with_runner(like, INT64_MAX, can_fault, checks, [&](auto& runner) { runner.reduce(totals_, answers.requests()); });
  return answers.finish();
}

void accumulator::reset() {
  const call_lock::scope held(lock_, rewrites);
  totals_.reset();
  like_.reset();
}

nb::bytes accumulator::to_bytes() {
  const call_lock::scope held(lock_, reads);
  const std::vector<std::byte> saved = [this] {
    const nb::gil_scoped_release released;
    return totals_.to_bytes();
  }();
  return nb::bytes(saved.data(), saved.size());
}

}  // namespace gridfold::python
