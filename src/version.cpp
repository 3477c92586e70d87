#include "gridfold/system.hpp"

std::string gridfold::version() { return GRIDFOLD_VERSION; }
