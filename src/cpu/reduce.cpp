// The compiled families on the CPU.
#include "families.hpp"
#include "gridfold/cpu/whole.hpp"

void gridfold::dynamic::reduce(const cpu& executor, const array& values, std::span<const request> requests,
                               status* faults) {
  using namespace detail;
  const delivery how{true, faults};
  check_requests(values, requests, how);
  cpu_call call(executor, how);
  visit_encoding(values.type, [&]<class T>(std::type_identity<T>) { run_requests<T>(call, values, requests); });
}
