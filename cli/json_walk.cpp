#include "json_walk.hpp"

#include <nlohmann/json.hpp>

#include "refusal.hpp"

namespace gridfold::cli {
namespace {

using json = nlohmann::json;

constexpr size_t max_depth = 16;

/// The parser keeps all that it has read since the last string or number began, and makes several copies for an error
/// message, with eight characters for each control character. This bounds one such copy.
constexpr size_t most_pending_bytes = 32'000'000;

class walker {
 public:
  walker(std::string_view what, const std::function<void(const json_value&)>& visit) : what_(what), visit_(visit) {}

  void count_byte(char byte) {
    // The parser would take it for the end, and ignore the rest.
    if (byte == '\0') fail("{} is not JSON: it has a zero byte", what_);
    pending_ += static_cast<uint8_t>(byte) < ' ' ? 8 : 1;
    if (pending_ > most_pending_bytes) fail("{} has a string or a gap that is too long", what_);
  }

  // nlohmann-json's SAX interface.
  bool null() { return report(json_kind::null); }
  bool boolean(bool /*value*/) { return report(json_kind::other); }
  bool binary(json::binary_t& /*value*/) { return report(json_kind::other); }
  bool number_integer(int64_t /*value*/) { return report(json_kind::other); }
  bool number_float(double /*value*/, const std::string& /*written*/) { return report(json_kind::other); }
  bool start_object(size_t /*size*/) { return enter(json_kind::object); }
  bool start_array(size_t /*size*/) { return enter(json_kind::list); }
  bool end_object() { return leave(); }
  bool end_array() { return leave(); }

  bool number_unsigned(uint64_t value) {
    pending_ = 0;
    return value > INT64_MAX ? report(json_kind::other) : report(json_kind::natural, {}, static_cast<int64_t>(value));
  }

  bool string(const std::string& value) {
    pending_ = 0;
    return report(json_kind::text, value);
  }

  bool key(const std::string& value) {
    pending_ = 0;
    keys_.back() = value;
    return true;
  }

  bool parse_error(size_t position, const std::string& /*token*/, const json::exception& /*error*/) const {
    fail("{} is not JSON: it goes wrong at its byte {}", what_, position);
  }

 private:
  bool report(json_kind kind, std::string_view text = {}, int64_t natural = 0) {
    if (keys_.empty() && kind != json_kind::object) fail("{} is not a JSON object", what_);
    visit_({keys_, kind, text, natural});
    return true;
  }

  bool enter(json_kind kind) {
    if (keys_.size() == max_depth) fail("{} is nested more than {} deep", what_, max_depth);
    report(kind);
    keys_.emplace_back();
    return true;
  }

  bool leave() {
    keys_.pop_back();
    return true;
  }

  std::string_view what_;
  const std::function<void(const json_value&)>& visit_;
  std::vector<std::string> keys_;
  size_t pending_ = 0;
};

/// Shows the walker each byte that the parser takes.
struct counted_iterator {
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = const char&;

  std::string_view::const_iterator at;
  walker* counter;

  reference operator*() const { return *at; }
  bool operator==(const counted_iterator&) const = default;

  counted_iterator& operator++() {
    counter->count_byte(*at++);
    return *this;
  }
};

}  // namespace

void walk_json(std::string_view text, std::string_view what, const std::function<void(const json_value&)>& visit) {
  // Writers pad with spaces, as many as they like.
  text = text.substr(0, text.find_last_not_of(' ') + 1);
  walker events(what, visit);
  json::sax_parse(counted_iterator{text.begin(), &events}, counted_iterator{text.end(), &events}, &events);
}

}  // namespace gridfold::cli
