// An operation by name, as requests to the compiled library, with room for its results.
#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "gridfold/dynamic.hpp"

namespace bench {

using results = std::array<uint64_t, 11>;

/// In the usual result types, written to consecutive words from `to`.
inline std::vector<gridfold::dynamic::request> requests_for(const std::string& name, gridfold::dtype type,
                                                            uint64_t* to) {
  using enum gridfold::operation;
  using gridfold::dtype;
  static const std::map<std::string, std::vector<gridfold::operation>> operations = {
      {"sum", {sum}},
      {"mean", {mean}},
      {"var", {var}},
      {"std", {stddev}},
      {"norm", {norm}},
      {"dot", {dot}},
      {"min", {min}},
      {"max", {max}},
      {"argmin", {argmin}},
      {"argmax", {argmax}},
      {"any", {any}},
      {"all", {all}},
      {"prod", {prod}},
      {"count_nonzero", {count_nonzero}},
      {"logsumexp", {logsumexp}},
      {"describe", {count, nans, infs, sum, mean, var, stddev, min, max, argmin, argmax}}};

  const dtype own = name == "describe" && size_of(type) == 2 ? dtype::float32 : type;
  std::vector<gridfold::dynamic::request> requests;
  for (const gridfold::operation op : operations.at(name)) {
    dtype result = dtype::int64;
    if (op == min || op == max) result = type;
    if (op == any || op == all) result = dtype::boolean;
    if ((op == sum || op == dot || op == prod) && is_float(type)) result = own;
    if (op == mean || op == var || op == stddev || op == norm || op == logsumexp)
      result = is_float(type) ? own : dtype::float64;
    requests.push_back({op, {to++, result}});
  }
  return requests;
}

}  // namespace bench
