// What gridfold.Accumulator wraps. Threads may share one.
#pragma once

#include "array.hpp"
#include "call_lock.hpp"
#include "gridfold/dynamic_accumulator.hpp"
#include "question.hpp"

namespace gridfold::python {

class operands;

class accumulator {
 public:
  explicit accumulator(dynamic::accumulator totals) : totals_(std::move(totals)), asked_(totals_.kind()) {}

  /// `y`, `start` and `where` may be None.
  void add(nb::handle x, nb::handle y, nb::handle start, nb::handle where);
  void feed(nb::handle x, nb::handle y, nb::handle start, int device);
  void merge(accumulator& other);

  /// `engine` is an `Engine` of gridfold/_ranks.py.
  void all_reduce(nb::handle engine);

  nb::object result(nb::handle out, bool checks);
  void reset();
  nb::bytes to_bytes();

  const dynamic::accumulator_kind& kind() const { return totals_.kind(); }
  std::string_view name() const { return asked_.name(); }

 private:
  operands chunk_of(nb::handle x, nb::handle y, nb::handle where) const;
  void take_after(const array& chunk);

  call_lock lock_;
  dynamic::accumulator totals_;
  question asked_;

  /// An empty array, of the library and the device that results will have.
  std::optional<array> like_;
};

}  // namespace gridfold::python
