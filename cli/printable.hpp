// Text from a file, made safe to show.
#pragma once

#include <string>

namespace gridfold::cli {

/// With control characters and bytes that are not UTF-8 escaped, so that a file cannot send commands to a terminal.
std::string printable(std::string_view text);

}  // namespace gridfold::cli
