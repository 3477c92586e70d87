// The safetensors format: https://github.com/huggingface/safetensors#format
//
// These are pure functions of a file's first bytes and its size. They throw std::runtime_error with the cause.
#pragma once

#include "stored_array.hpp"

namespace gridfold::cli {

/// The format has no signature, so this says only that JSON could follow a length.
bool may_be_safetensors(std::string_view start);

/// Where the header ends. `start` has the file's first 8 bytes, if there are so many.
uint64_t safetensors_header_end(std::string_view start, uint64_t file_size);

/// The tensors, in the order of their data, which fills the rest of the file. `head` is the file up to the header's
/// end.
std::vector<stored_array> parse_safetensors(std::string_view head, uint64_t file_size);

}  // namespace gridfold::cli
