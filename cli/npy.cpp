#include "npy.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <map>
#include <set>

#include "refusal.hpp"

namespace gridfold::cli {
namespace {

/// Reads the Python dictionary that a header holds.
class header_reader {
 public:
  explicit header_reader(std::string_view text) : rest_(text) {}

  stored_array read() {
    stored_array array;
    std::set<std::string_view> keys;
    expect("{");
    read_list("}", [&] {
      const std::string_view key = string();
      if (!keys.insert(key).second) fail("the header repeats a key");
      expect(":");
      if (key == "descr") {
        read_type(array);
      } else if (key == "fortran_order") {
        array.is_column_major = accept("True");
        if (!array.is_column_major) expect("False");
      } else if (key == "shape") {
        expect("(");
        read_list(")", [&] { read_extent(array.shape); });
      } else {
        fail("the header has an unknown key, '{:.40}'", key);
      }
    });
    skip_space();
    if (!rest_.empty()) malformed("its end");
    if (keys.size() != 3) fail("the header lacks one of descr, fortran_order and shape");
    return array;
  }

 private:
  [[noreturn]] void malformed(std::string_view wanted) const {
    fail("the header is malformed: expected {} at \"{}\"", wanted, rest_.substr(0, 20));
  }

  void skip_space() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

  bool accept(std::string_view token) {
    skip_space();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) malformed(token);
  }

  template <class ReadItem>
  void read_list(std::string_view close, ReadItem read_item) {
    while (!accept(close)) {
      read_item();
      if (!accept(",")) return expect(close);
    }
  }

  std::string_view string() {
    const char quote = accept("'") ? '\'' : accept("\"") ? '"' : '\0';
    const size_t end = rest_.find(quote);
    if (quote == '\0' || end == std::string_view::npos) malformed("a string");
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  void read_extent(std::vector<int64_t>& shape) {
    int64_t extent = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), extent);
    if (error != std::errc{} || extent < 0) malformed("a length from 0 to 2^63 - 1");
    rest_.remove_prefix(end - rest_.data());
    accept("L");  // Python 2 wrote its long integers so.
    if (shape.size() == max_dimensions) fail("the shape has more than {} dimensions", max_dimensions);
    shape.push_back(extent);
  }

  void read_type(stored_array& array) {
    using enum dtype;
    static const std::map<std::string_view, dtype> types = {
        {"b1", boolean}, {"u1", uint8}, {"u2", uint16}, {"u4", uint32},  {"u8", uint64},  {"i1", int8},
        {"i2", int16},   {"i4", int32}, {"i8", int64},  {"f2", float16}, {"f4", float32}, {"f8", float64}};
    static const std::map<char, std::string_view> other_kinds = {
        {'c', "complex numbers"}, {'O', "Python objects"}, {'U', "text"},      {'S', "byte strings"},
        {'M', "dates"},           {'m', "time spans"},     {'V', "raw bytes"}, {'f', "extended-precision floats"}};

    if (accept("[")) fail("it holds records with fields, and only plain numbers can be described");
    const std::string_view written = string();
    const std::string_view code = written.substr(written.find_first_of("<>|=") == 0 ? 1 : 0);
    const auto type = types.find(code);
    if (type == types.end()) {
      const auto kind = other_kinds.find(code.empty() ? '\0' : code.front());
      fail("it holds {} (type '{:.40}'); bool, integers and floats of 16 to 64 bits can be described",
           kind == other_kinds.end() ? "an unknown type" : kind->second, written);
    }
    array.type = type->second;
    array.type_name = name_of(array.type);
    array.is_byte_swapped =
        size_of(array.type) > 1 && written.front() == (std::endian::native == std::endian::little ? '>' : '<');
  }

  std::string_view rest_;
};

struct header_place {
  uint64_t begin;
  uint64_t bytes;
};

header_place find_header(std::string_view start, uint64_t file_size) {
  if (!npy_magic.starts_with(start.substr(0, npy_magic.size())))
    fail("it is not a .npy file: it does not start with \\x93NUMPY");
  constexpr size_t signature = npy_magic.size() + 2;
  check_room("the signature", signature, start.size());
  const auto major = static_cast<uint8_t>(start[signature - 2]);
  const auto minor = static_cast<uint8_t>(start[signature - 1]);
  if (major < 1 || major > 3 || minor != 0) fail("it has .npy version {}.{}; 1.0, 2.0 and 3.0 are known", major, minor);

  const size_t length = major == 1 ? 2 : 4;
  check_room("the header's length", length, start.size() - signature);
  const header_place header{signature + length, from_little_endian(start.substr(signature, length))};
  check_header_size(header.bytes, file_size - header.begin);
  return header;
}

}  // namespace

uint64_t npy_header_end(std::string_view start, uint64_t file_size) {
  const header_place header = find_header(start, file_size);
  return header.begin + header.bytes;
}

stored_array parse_npy(std::string_view head, uint64_t file_size) {
  const header_place header = find_header(head, file_size);
  stored_array array = header_reader(head.substr(header.begin, header.bytes)).read();
  const std::optional<uint64_t> bits = bits_needed(array.shape, 8 * size_of(array.type));
  if (!bits) fail("its shape has more values than any file could hold");
  array.offset = header.begin + header.bytes;
  array.bytes = *bits / 8;
  check_room("the data", array.bytes, file_size - array.offset);
  return array;
}

}  // namespace gridfold::cli
