#include "operands.hpp"
#include "reduce.hpp"
#include "results.hpp"

namespace gridfold::python {
namespace {

using detail::refuse;

/// A list's arrays, and after them any second factors.
class array_list {
 public:
  array_list(nb::handle xs, nb::handle ys) : count_(nb::len(xs)) {
    if (ys.is_valid() && nb::len(ys) != count_) {
      refuse("dot needs two lists of one length, not " + std::to_string(count_) + " and " +
             std::to_string(nb::len(ys)));
    }
    arrays_.reserve(ys.is_valid() ? 2 * count_ : count_);
    for (const nb::handle x : xs) add(x);
    for (size_t i = 0; ys.is_valid() && i < count_; ++i) add_second(arrays_[i], ys[i]);
    // With nothing to take after, results are NumPy's float64.
    if (count_ == 0) add(nb::float_(0.0));
  }

  size_t count() const { return count_; }
  std::span<array> all() { return arrays_; }
  const array& first(size_t i) const { return arrays_[i]; }
  const array* second(size_t i) const { return arrays_.size() > count_ ? &arrays_[count_ + i] : nullptr; }

  /// The narrowest that holds every value.
  dtype type() const { return type_; }
  int64_t size() const { return size_; }

  operands operands_at(size_t i, const question& asked) const {
    return {first(i).source, second(i) != nullptr ? nb::handle(second(i)->source) : nb::handle(), nb::none(), asked};
  }

  list entries() const {
    list result;
    for (size_t i = 0; i < count_; ++i) {
      result.add({first(i).type, first(i).data, first(i).size, second(i) != nullptr ? second(i)->data : nullptr});
    }
    return result;
  }

 private:
  void add(nb::handle x) {
    const array& next = arrays_.emplace_back(x);
    check_beside(arrays_.front(), next, "an array of the list");
    size_ += next.size;
    if (arrays_.size() == 1) type_ = next.type;
    if (next.type == type_) return;
    if (!is_float(next.type) || !is_float(type_)) {
      refuse_type(std::string("only floats can be mixed in a list, not ") + name_of(type_) + " and " +
                  name_of(next.type));
    }
    type_ = std::max({type_, next.type, dtype::float32});
  }

  void add_second(const array& x, nb::handle y) {
    const array& next = arrays_.emplace_back(y);
    check_beside(x, next, "an array of the second list");
    check_factors(x, next);
    if (!std::ranges::equal(x.shape(), next.shape())) {
      refuse("dot of lists needs pairs of one shape, not " + text_of(x.shape()) + " and " + text_of(next.shape()));
    }
  }

  size_t count_;
  std::vector<array> arrays_;
  dtype type_ = dtype::other;
  int64_t size_ = 0;
};

// These two are for arrays that the library's lists do not take.

template <class Runner>
void reduce_one_by_one(Runner& runner, const question& asked, const array_list& arrays, const results& answers) {
  std::vector requests(answers.requests().begin(), answers.requests().end());
  for (size_t i = 0; i < arrays.count(); ++i) {
    runner.reduce(arrays.operands_at(i, asked).groups(), requests);
    for (dynamic::request& request : requests) {
      request.to.address = static_cast<char*>(request.to.address) + size_of(request.to.type);
    }
  }
}

template <class Runner>
void accumulate(Runner& runner, const question& asked, const array_list& arrays, const results& answers) {
  if constexpr (requires { runner.is_captured(); }) {
    if (runner.is_captured()) refuse("together of integers or bool cannot be captured in a graph; each can");
  }
  dynamic::accumulator totals(asked.kind_for(arrays.type(), false));
  for (size_t i = 0; i < arrays.count(); ++i) {
    if (arrays.first(i).type != arrays.type()) refuse_type("together takes masked arrays only if all have one type");
    const operands one = arrays.operands_at(i, asked);
    runner.run([&](const auto& executor, auto... /*faults*/) { totals.add(executor, one.groups()); });
  }
  runner.reduce(totals, answers.requests());
}

}  // namespace

nb::object reduce_list(const question& asked, nb::handle xs, nb::handle ys, bool are_together, nb::handle out,
                       bool checks) {
  array_list arrays(xs, ys);
  const bool needs_order = asked.wants_indices() || asked.is_dot();
  const auto has_mask = [](const array& each) { return each.from->has_masks; };
  const auto is_listable = [&](const array& each) {
    return is_float(each.type) && !has_mask(each) && (needs_order ? each.is_contiguous() : each.is_dense());
  };
  const dtype type = are_together && is_float(arrays.type()) ? std::max(arrays.type(), dtype::float32) : arrays.type();
  const auto count = static_cast<int64_t>(arrays.count());
  const results answers(asked, type, {&count, are_together ? 0U : 1U}, arrays.all(), arrays.size(), out);
  if (are_together && asked.if_empty) refuse("empty goes with each, not with together");
  // An accumulator needs no copies. But it takes one type, cannot be captured, and gives other bits for logsumexp.
  const auto is_of_list_type = [&](const array& each) { return each.type == arrays.type(); };
  const bool needs_one_call = arrays.first(0).device != on_cpu || asked.fields().front() == operation::logsumexp ||
                              !std::ranges::all_of(arrays.all(), is_of_list_type);
  if (are_together && is_float(type) && needs_one_call && std::ranges::none_of(arrays.all(), has_mask)) {
    for (array& each : arrays.all()) {
      if (!is_listable(each)) each = each.copy(each.type);
    }
  }
  const bool is_one_call = std::ranges::all_of(arrays.all(), is_listable);

  const bool can_fault = can_overflow(answers.requests(), type, arrays.size());
  with_runner(arrays.first(0), arrays.size() + count, can_fault, checks, [&](auto& runner) {
    if (!is_one_call)
      return are_together ? accumulate(runner, asked, arrays, answers)
                          : reduce_one_by_one(runner, asked, arrays, answers);
    runner.reduce(list_of_arrays{arrays.entries(), are_together, asked.skip_nan, asked.if_empty}, answers.requests());
  });
  return answers.finish();
}

}  // namespace gridfold::python
