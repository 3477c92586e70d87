#include "safetensors.hpp"

#include <fmt/ranges.h>

#include <bit>
#include <map>
#include <utility>

#include "json_walk.hpp"
#include "refusal.hpp"

namespace gridfold::cli {
namespace {

constexpr size_t length_bytes = 8;

/// It keeps the parser under 512 MiB, even if every shape has `max_dimensions`.
constexpr size_t most_tensors = 250'000;

struct stored_type {
  std::string_view name;
  int bits;
  dtype read_as = dtype::other;
  const float8_table* widening = nullptr;
};

/// Null for a name that the format may have gained since.
const stored_type* find_type(std::string_view code) {
  using enum dtype;
  const auto plain = [](dtype type) { return stored_type{name_of(type), 8 * size_of(type), type}; };
  static const std::map<std::string_view, stored_type> types = {
      {"BOOL", plain(boolean)},
      {"U8", plain(uint8)},
      {"U16", plain(uint16)},
      {"U32", plain(uint32)},
      {"U64", plain(uint64)},
      {"I8", plain(int8)},
      {"I16", plain(int16)},
      {"I32", plain(int32)},
      {"I64", plain(int64)},
      {"F16", plain(float16)},
      {"BF16", plain(bfloat16)},
      {"F32", plain(float32)},
      {"F64", plain(float64)},
      {"F8_E4M3", {"float8_e4m3fn", 8, bfloat16, &float8_e4m3fn}},
      {"F8_E4M3FNUZ", {"float8_e4m3fnuz", 8, bfloat16, &float8_e4m3fnuz}},
      {"F8_E5M2", {"float8_e5m2", 8, bfloat16, &float8_e5m2}},
      {"F8_E5M2FNUZ", {"float8_e5m2fnuz", 8, bfloat16, &float8_e5m2fnuz}},
      {"F8_E8M0", {"float8_e8m0fnu", 8, bfloat16, &float8_e8m0fnu}},
      {"F4", {"float4_e2m1fn", 4}},
      {"F6_E2M3", {"float6_e2m3fn", 6}},
      {"F6_E3M2", {"float6_e3m2fn", 6}},
      {"C64", {"complex64", 64}},
  };
  const auto found = types.find(code);
  return found != types.end() ? &found->second : nullptr;
}

[[noreturn]] void fail_for(std::string_view tensor, std::string_view cause) { fail("{}", about_tensor(tensor, cause)); }

/// What the header says of one tensor.
class entry {
 public:
  explicit entry(std::string name) : name_(std::move(name)) {}

  /// Takes a value from within the tensor's object. Unknown fields are ignored, as the format's own reader does.
  void take(const json_value& value) {
    const std::string& field = value.keys[1];
    if (field == "dtype") {
      if (code_) fail_for(name_, "repeats dtype");
      if (value.kind != json_kind::text) fail_for(name_, "has a dtype that is not a string");
      code_ = value.text;
    } else if (field == "shape") {
      take_list(value, shape_, max_dimensions);
    } else if (field == "data_offsets") {
      take_list(value, offsets_, 2);
    }
  }

  /// Its offset counts from the header's end.
  stored_array finish() && {
    if (!code_ || !shape_ || !offsets_) fail_for(name_, "lacks one of dtype, shape and data_offsets");
    if (offsets_->size() != 2 || offsets_->front() > offsets_->back())
      fail_for(name_, "has data_offsets that are not a beginning and an end, in that order");
    stored_array array;
    array.offset = offsets_->front();
    array.bytes = offsets_->back() - offsets_->front();
    array.shape = *shape_;
    if (const stored_type* type = find_type(*code_)) {
      check_size(array, *type);
      array.type_name = type->name;
      array.type = type->read_as;
      array.widening = type->widening;
      array.is_byte_swapped = std::endian::native == std::endian::big;
    } else {
      array.type_name = std::move(*code_);
    }
    array.name = std::move(name_);
    return array;
  }

 private:
  void take_list(const json_value& value, std::optional<std::vector<int64_t>>& list, size_t most) const {
    const std::string& field = value.keys[1];
    if (value.keys.size() == 2 && value.kind == json_kind::list) {
      if (list) fail_for(name_, "repeats " + field);
      list.emplace();
    } else if (value.keys.size() == 3 && value.kind == json_kind::natural && list) {
      if (list->size() == most) fail_for(name_, fmt::format("has more than {} numbers in {}", most, field));
      list->push_back(value.natural);
    } else {
      fail_for(name_, "needs a list of whole numbers from 0 to 2^63 - 1 as " + field);
    }
  }

  void check_size(const stored_array& array, const stored_type& type) const {
    const std::optional<uint64_t> bits = bits_needed(array.shape, type.bits);
    if (!bits) fail_for(name_, "has a shape with more values than any file could hold");
    if (*bits % 8 != 0) fail_for(name_, "does not fill a whole number of bytes");
    if (*bits / 8 != array.bytes) {
      fail_for(name_, fmt::format("has {} bytes, but needs {} as {} of shape ({})", array.bytes, *bits / 8, type.name,
                                  fmt::join(array.shape, ", ")));
    }
  }

  std::string name_;
  std::optional<std::string> code_;
  std::optional<std::vector<int64_t>> shape_;
  std::optional<std::vector<int64_t>> offsets_;
};

std::vector<stored_array> read_entries(std::string_view header) {
  std::vector<stored_array> tensors;
  std::optional<entry> current;
  const auto finish_current = [&] {
    if (!current) return;
    if (tensors.size() == most_tensors) fail("it has more than {} tensors", most_tensors);
    tensors.push_back(std::move(*current).finish());
  };
  walk_json(header, "the header", [&](const json_value& value) {
    if (value.keys.empty()) return;
    if (value.keys[0] == "__metadata__") {
      // Anything else could be a tensor that would go unreported.
      const bool is_allowed = value.keys.size() == 1 ? value.kind == json_kind::object || value.kind == json_kind::null
                                                     : value.kind == json_kind::text;
      if (!is_allowed) fail("its __metadata__ is not an object of strings");
    } else if (value.keys.size() == 1) {
      if (value.kind != json_kind::object) fail_for(value.keys[0], "is not a JSON object");
      finish_current();
      current.emplace(value.keys[0]);
    } else if (current) {
      current->take(value);
    }
  });
  finish_current();
  return tensors;
}

void check_names(const std::vector<stored_array>& tensors) {
  const std::vector<std::string_view> names = sorted_names(tensors);
  const auto repeated = std::ranges::adjacent_find(names);
  if (repeated != names.end()) fail_for(*repeated, "is in the header twice");
}

/// Sorts the tensors, makes their offsets count from the file's start, and checks that each byte belongs to just one.
void place(std::vector<stored_array>& tensors, uint64_t header_end, uint64_t file_size) {
  std::ranges::sort(tensors, {}, [](const stored_array& each) { return std::tie(each.offset, each.bytes, each.name); });
  uint64_t used = header_end;
  std::string_view previous;
  for (stored_array& tensor : tensors) {
    tensor.offset += header_end;
    if (tensor.offset + tensor.bytes > file_size) {
      fail_for(tensor.name, fmt::format("ends {} bytes past the end of the file, which may be cut short",
                                        tensor.offset + tensor.bytes - file_size));
    }
    if (tensor.offset < used) fail_for(tensor.name, fmt::format("overlaps '{:.200}'", previous));
    if (tensor.offset > used) fail_for(tensor.name, fmt::format("follows a hole of {} bytes", tensor.offset - used));
    used += tensor.bytes;
    previous = tensor.name;
  }
  if (used != file_size) fail_for_surplus(used, file_size);
}

}  // namespace

bool may_be_safetensors(std::string_view start) {
  return start.find_first_of("{ \t\r\n", length_bytes) == length_bytes;
}

uint64_t safetensors_header_end(std::string_view start, uint64_t file_size) {
  check_room("the header's length", length_bytes, start.size());
  const uint64_t bytes = from_little_endian(start.substr(0, length_bytes));
  check_header_size(bytes, file_size - length_bytes);
  return length_bytes + bytes;
}

std::vector<stored_array> parse_safetensors(std::string_view head, uint64_t file_size) {
  const uint64_t end = safetensors_header_end(head, file_size);
  std::vector<stored_array> tensors = read_entries(head.substr(length_bytes, end - length_bytes));
  check_names(tensors);
  place(tensors, end, file_size);
  return tensors;
}

}  // namespace gridfold::cli
