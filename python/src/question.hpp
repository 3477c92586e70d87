// What a caller asks: an operation and its options, checked and in the library's terms.
#pragma once

#include <span>
#include <string_view>

#include "gridfold/dynamic_accumulator.hpp"
#include "library.hpp"

namespace gridfold::python {

inline constexpr size_t most_fields = dynamic::description_fields.size();

class question {
 public:
  /// `named_type` and `empty` may be None.
  question(std::string_view name, nb::handle named_type, nb::handle nan, double correction, nb::handle empty);

  /// It throws if the accumulator is for several operations.
  explicit question(const dynamic::accumulator_kind& kind);

  dynamic::accumulator_kind kind_for(dtype values, bool by_columns) const;
  std::string_view name() const;

  /// One for each result.
  std::span<const operation> fields() const { return fields_; }
  bool is_describe() const { return fields_.size() > 1; }
  bool is_dot() const { return fields_.front() == operation::dot; }
  bool wants_indices() const;

  /// The type that `dtype=` gives a field, if it does.
  std::optional<dtype> named_type(operation field) const;
  dtype result_type(operation field, dtype values) const;

  bool skip_nan;
  double correction;
  std::optional<fallback> if_empty;

 private:
  std::span<const operation> fields_;
  std::optional<dtype> named_type_;
};

/// As `operator.index`, but not for a bool. The message calls the value `what`.
int64_t integer_of(nb::handle value, const char* what);

/// A bit for each axis that None, an integer or a sequence of them names.
uint32_t axes_of(nb::handle axis, std::span<const int64_t> shape);

/// Whatever NumPy, PyTorch, CuPy or JAX calls a type.
dtype type_named(nb::handle name);

}  // namespace gridfold::python
