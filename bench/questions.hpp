// An operation by name, as requests to the compiled library, with room for its results.
#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "gridfold/dynamic.hpp"

namespace bench {

using results = std::array<uint64_t, 11>;

inline const std::vector<gridfold::operation>& fields_of(const std::string& name) {
  using enum gridfold::operation;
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
      {"describe", {gridfold::dynamic::description_fields.begin(), gridfold::dynamic::description_fields.end()}}};

  return operations.at(name);
}

inline uint32_t operations_of(const std::string& name) {
  uint32_t all = 0;
  for (const gridfold::operation op : fields_of(name)) all |= bit_of(op);
  return all;
}

/// In the usual result types, written to consecutive words from `to`.
inline std::vector<gridfold::dynamic::request> requests_for(const std::string& name, gridfold::dtype type,
                                                            uint64_t* to) {
  std::vector<gridfold::dynamic::request> requests;
  for (const gridfold::operation op : fields_of(name)) {
    requests.push_back({op, {to++, gridfold::dynamic::usual_result(op, type, name == "describe")}});
  }
  return requests;
}

inline int64_t padded_bytes(const gridfold::dynamic::request& request, int64_t groups) {
  return (groups * size_of(request.to.type) + 255) / 256 * 256;
}

/// One array after another from `memory`. Returns their bytes.
inline int64_t place_results(std::vector<gridfold::dynamic::request>& requests, char* memory, int64_t groups) {
  int64_t bytes = 0;
  for (gridfold::dynamic::request& request : requests) {
    request.to.address = memory + bytes;
    bytes += padded_bytes(request, groups);
  }
  return bytes;
}

}  // namespace bench
