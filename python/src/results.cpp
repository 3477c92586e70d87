#include "results.hpp"

#include <cmath>

namespace gridfold::python {
namespace {

/// An allocation costs more than a view, so describe's short results of one type share an array. Long ones do not, so
/// that keeping one does not keep them all.
constexpr int64_t most_stacked = 1024;

bool fits_32_bits(const fallback& number) {
  return std::visit([](auto value) { return std::abs(static_cast<double>(value)) <= INT32_MAX; }, number);
}

}  // namespace

results::results(const question& asked, dtype type, std::span<const int64_t> shape, std::span<const array> inputs,
                 int64_t index_limit, nb::handle out)
    : like_(inputs.front()), shape_(shape), count_(asked.fields().size()), out_(out) {
  for (const int64_t extent : shape) size_ *= extent;
  indices_are_small_ = index_limit <= INT32_MAX && fits_32_bits(asked.if_empty.value_or(0.0));
  for (size_t i = 0; i < count_; ++i) {
    const operation field = asked.fields()[i];
    requests_[i] = {field, {nullptr, asked.result_type(field, type), asked.is_describe()}, asked.correction};
  }
  if (out.is_none() && count_ > 1 && size_ <= most_stacked && shape.size() < max_rank) {
    allocate_stacked();
    return;
  }
  if (!out.is_none() && count_ > 1 && (!PyTuple_Check(out.ptr()) || nb::len(out) != count_)) {
    refuse_type("describe's out must be a tuple with an array for each of its 11 fields");
  }
  for (size_t i = 0; i < count_; ++i) out.is_none() ? allocate_alone(i) : take_out(i, asked, inputs);
}

nb::handle results::out_of(size_t field) const {
  return count_ > 1 ? nb::handle(PyTuple_GetItem(out_.ptr(), static_cast<Py_ssize_t>(field))) : out_;
}

void results::take_out(size_t field, const question& asked, std::span<const array> inputs) {
  const nb::handle out = out_of(field);
  const array given(out);
  if (given.from->name != like_.from->name) {
    refuse_type("out must be from " + like_.from->name + " as the values are, not from " + given.from->name);
  }
  check_beside(like_, given, "out");
  if (!std::ranges::equal(given.shape(), shape_)) {
    detail::refuse("out has the shape " + text_of(given.shape()) + ", but the result has " + text_of(shape_));
  }
  dynamic::request& request = requests_[field];
  if (const dtype named = asked.named_type(request.op).value_or(given.type); named != given.type) {
    refuse_type(std::string("dtype is ") + name_of(named) + ", but out is of " + name_of(given.type));
  }
  request.to.type = given.type;

  const auto overlaps = [&](const array& input) { return given.may_overlap(input); };
  if (nb::cast<bool>(given.from->self.attr("claim")(out)) && given.is_contiguous() &&
      std::ranges::none_of(inputs, overlaps)) {
    request.to.address = given.data;
    places_[field] = {block_count_, whole_block};
    blocks_[block_count_++] = given.source;
  } else {
    allocate_alone(field);
  }
}

char* results::add_block(dtype type, int rows) {
  const Py_ssize_t first = rows > 0 ? 1 : 0;
  const auto shape = nb::steal(PyTuple_New(first + std::ssize(shape_)));
  for (Py_ssize_t axis = -first; axis < std::ssize(shape_); ++axis) {
    PyTuple_SetItem(shape.ptr(), first + axis, nb::int_(axis < 0 ? rows : shape_[axis]).release().ptr());
  }
  const library& from = *like_.from;
  const nb::object& block = blocks_[block_count_++] = from.empty(like_.source, shape, static_cast<int>(type));
  // NOLINTNEXTLINE(performance-no-int-to-ptr): libraries give an address as an integer
  return from.address.is_none() ? array(block).data : reinterpret_cast<char*>(nb::cast<uintptr_t>(from.address(block)));
}

void results::allocate_alone(size_t field) {
  places_[field] = {block_count_, whole_block};
  requests_[field].to.address = add_block(requests_[field].to.type, 0);
}

void results::allocate_stacked() {
  uint32_t types_done = 0;
  for (size_t first = 0; first < count_; ++first) {
    const dtype type = requests_[first].to.type;
    if ((std::exchange(types_done, types_done | 1U << static_cast<int>(type)) >> static_cast<int>(type) & 1) != 0)
      continue;
    const auto has_type = [=](const dynamic::request& request) { return request.to.type == type; };
    char* const block = add_block(type, static_cast<int>(std::ranges::count_if(requests(), has_type)));
    for (int row = 0, field = 0; field < static_cast<int>(count_); ++field) {
      if (!has_type(requests_[field])) continue;
      requests_[field].to.address = block + row * size_ * size_of(type);
      places_[field] = {block_count_ - 1, row++};
    }
  }
}

nb::object results::finish() const {
  std::array<nb::object, most_fields> rows_of_block;
  const auto result = [&](size_t field) -> nb::object {
    const auto [block, row] = places_[field];
    const nb::object& written = blocks_[block];
    if (!out_.is_none()) {
      const nb::handle out = out_of(field);
      if (!written.is(out)) out[nb::ellipsis()] = written;
      return nb::borrow(out);
    }
    const library& from = *like_.from;
    if (row == 0) rows_of_block[block] = from.split(written, like_.source);
    const nb::object made = row == whole_block ? from.finish(written, like_.source) : rows_of_block[block][row];
    const operation op = requests_[field].op;
    const bool narrows =
        from.narrows_indices && indices_are_small_ && (op == operation::argmin || op == operation::argmax);
    return narrows ? from.self.attr("narrow")(made) : made;
  };
  if (count_ == 1) return result(0);
  auto all = nb::steal(PyTuple_New(static_cast<Py_ssize_t>(count_)));
  for (size_t i = 0; i < count_; ++i) PyTuple_SetItem(all.ptr(), static_cast<Py_ssize_t>(i), result(i).release().ptr());
  return all;
}

}  // namespace gridfold::python
