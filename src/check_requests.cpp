#include "families.hpp"

namespace gridfold::detail {
namespace {

template <class... Families>
union_of<Families...> operations_in(type_list<Families...> /*families*/) {
  return {};
}

}  // namespace

void check_requests(const dynamic::array& values, std::span<const dynamic::request> requests, delivery how) {
  if (values.type >= dtype::other) refuse("the values' type is not one of the built-in ones");
  for (const dynamic::request& request : requests) {
    if (request.op > operation::logsumexp) refuse("an operation is not one of the built-in ones");
    if (request.to.type >= dtype::other) refuse("an output's type is not one of the built-in ones");
    visit_encoding(values.type, [&]<class T>(std::type_identity<T>) {
      if (request.op == operation::dot) return check_input(input_of<T, true>(values));
      if (values.second != nullptr) refuse("only dot takes a second array");
      check_input(input_of<T, false>(values));
    });
    for_each_type(operations_in(families{}), [&]<class Operation>(Operation) {
      if (Operation::id == request.op) how.check(check_task(task_of<Operation>(request), values.type, values.size));
    });
  }
}

}  // namespace gridfold::detail
