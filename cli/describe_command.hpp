// gridfold describe.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace gridfold::cli {

/// The greatest that applies is the one returned.
enum exit_status : uint8_t { all_well = 0, found_nonfinite = 1, bad_input = 2 };

struct describe_arguments {
  std::vector<std::string> paths;
  std::string device = "auto";
  std::string nan = "propagate";
  double correction = 0;
  bool json = false;
  bool fail_on_nonfinite = false;
};

/// Prints the rows, and on stderr what is wrong with any file. Throws for a bad option.
exit_status describe_files(const describe_arguments& arguments);

}  // namespace gridfold::cli
