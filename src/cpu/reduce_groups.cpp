// The compiled families on the CPU, for groups.
#include "families.hpp"
#include "gridfold/cpu/groups.hpp"

void gridfold::dynamic::reduce(const cpu& executor, const groups& all, std::span<const request> requests,
                               status* faults) {
  using namespace detail;
  const delivery how{true, faults};
  check_requests(all, requests, how);
  if (const auto plain = as_plain_array(all, requests)) return reduce(executor, *plain, requests, faults);
  cpu_call call(executor, how, all.stored);
  visit_encoding(all.values.type, [&]<class T>(std::type_identity<T>) { run_requests<T>(call, all, requests); });
}
