#include "accumulator/header.hpp"

#include "families.hpp"

namespace gridfold::detail {
namespace {

std::string names_of(int64_t operations) {
  if (operations == dynamic::description_operations) return "describe";
  std::string names;
  for_each_type(all_operations{}, [&]<class Operation>(Operation) {
    if ((operations & bit_of(Operation::id)) != 0) names.append(names.empty() ? "" : " and ").append(Operation::name);
  });
  return names;
}

std::string type_name(int64_t type) {
  return type >= 0 && type < static_cast<int>(dtype::other) ? name_of(static_cast<dtype>(type)) : "the usual type";
}

/// The first trait in which it differs.
std::string trait_of(const header& head, const header& unlike) {
  if (head.version == header::after_error) return "has an error from its last all_reduce";
  if (unlike.version == header::after_error) return "has no earlier error";
  if (head.version != unlike.version) return "has format version " + std::to_string(head.version);
  if (head.operations != unlike.operations) return "is for the operation " + names_of(head.operations);
  if (head.values != unlike.values) return "is for values of type " + type_name(head.values);
  if (head.by_columns != unlike.by_columns) return head.by_columns != 0 ? "reduces the first axis" : "reduces all axes";
  if (head.skip_nan != unlike.skip_nan) return head.skip_nan != 0 ? "skips NaNs" : "propagates NaNs";
  if (head.result != unlike.result) return "rounds to " + type_name(head.result);
  if (head.correction != unlike.correction) {
    return "has the correction " + std::to_string(detail::bit_cast<double>(head.correction));
  }
  return "has rows of shape " + text_of(head.shape());
}

}  // namespace

header header_of(const dynamic::accumulator_kind& kind) {
  const uint32_t all = 2 * bit_of(operation::logsumexp) - 1;
  if (kind.operations == 0 || kind.operations > all) refuse("an accumulator needs some of the built-in operations");
  if ((kind.operations & bit_of(operation::dot)) != 0 && kind.operations != bit_of(operation::dot)) {
    refuse("dot cannot share an accumulator with another operation");
  }
  if (kind.values >= dtype::other || kind.result > dtype::other) refuse("a type is not one of the built-in ones");
  var{kind.correction}.check();
  const bool is_description = kind.operations == dynamic::description_operations;
  for_each_type(all_operations{}, [&]<class Operation>(Operation) {
    const bool is_named = kind.result != dtype::other && (!is_description || dynamic::is_moment(Operation::id));
    if (is_named && (kind.operations & bit_of(Operation::id)) != 0) {
      check_task(task<Operation>{{}, {nullptr, kind.result, true}}, kind.values, 0, false);
    }
  });
  return {header::current_version,
          kind.operations,
          static_cast<int64_t>(kind.values),
          kind.by_columns ? 1 : 0,
          kind.skip_nan ? 1 : 0,
          static_cast<int64_t>(kind.result),
          detail::bit_cast<int64_t>(kind.correction == 0 ? 0 : kind.correction),
          kind.by_columns ? header::no_shape : 0,
          {},
          {}};
}

dynamic::accumulator_kind kind_of(const header& head) {
  return {static_cast<uint32_t>(head.operations),
          static_cast<dtype>(head.values),
          head.by_columns != 0,
          head.skip_nan != 0,
          static_cast<dtype>(head.result),
          detail::bit_cast<double>(head.correction)};
}

void join_or_refuse(header& head, const header& other, int64_t shift, const std::string& first,
                    const std::string& later) {
  const fault found = head.join(other, shift);
  if (found == fault::accumulators_differ) {
    // NOLINTNEXTLINE(readability-suspicious-call-argument): each is described as it differs from the other
    refuse(first + " " + trait_of(head, other) + ", but " + later + " " + trait_of(other, head));
  }
  status{found}.check();
}

header join_ranks(std::span<const header> heads, std::vector<int64_t>& shifts) {
  header all = heads.front();
  shifts.assign(heads.size(), 0);
  for (size_t rank = 1; rank < heads.size(); ++rank) {
    shifts[rank] = all.seen.shift_for(heads[rank].seen);
    if (all.join(heads[rank], shifts[rank]) == fault::none) continue;
    join_or_refuse(all, heads[rank], shifts[rank], "an earlier rank's accumulator",
                   "that of rank " + std::to_string(rank));
  }
  return all;
}

}  // namespace gridfold::detail
