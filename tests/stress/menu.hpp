// Calls of every kind on one GPU's memory, each with the bytes that the CPU gives for it.
#pragma once

#include <functional>

#include "gridfold/dynamic.hpp"
#include "support/memory.hpp"

namespace support {

struct menu_call {
  /// No call's results take more.
  static constexpr int64_t room = 1024;

  std::string name;
  std::vector<char> expected;
  bool can_be_captured;

  /// Asynchronous if it is given a status. If not, `to` is host memory.
  std::function<void(const gridfold::gpu&, char* to, gridfold::status*)> make;

  bool is_right(const char* results) const { return std::equal(expected.begin(), expected.end(), results); }
};

/// Its arrays are in the current CUDA context.
std::vector<menu_call> make_menu();

}  // namespace support
