// The arrays that one call writes: new ones from the caller's library, or the caller's `out`.
#pragma once

#include <array>
#include <vector>

#include "array.hpp"
#include "question.hpp"

namespace gridfold::python {

class results {
 public:
  /// They are like the first of the inputs, and have the usual types for values of `type`. `out` may be None.
  results(const question& asked, dtype type, std::span<const int64_t> shape, std::span<const array> inputs,
          int64_t index_limit, nb::handle out);

  std::span<const dynamic::request> requests() const { return {requests_.data(), count_}; }

  /// Of each.
  int64_t size() const { return size_; }

  /// Once the work is done or on the stream: an array, or for describe a tuple of them.
  nb::object finish() const;

 private:
  /// Where a result lies: it is a block, or a row of one.
  struct place {
    int block;
    int row;
  };
  static constexpr int whole_block = -1;

  void take_out(size_t field, const question& asked, std::span<const array> inputs);
  char* add_block(dtype type, int rows);
  void allocate_alone(size_t field);
  void allocate_stacked();
  nb::handle out_of(size_t field) const;

  const array& like_;
  std::span<const int64_t> shape_;
  int64_t size_ = 1;
  size_t count_;
  nb::handle out_;
  std::array<dynamic::request, most_fields> requests_;
  std::array<place, most_fields> places_;
  std::array<nb::object, most_fields> blocks_;
  int block_count_ = 0;
  bool indices_are_small_;
};

}  // namespace gridfold::python
