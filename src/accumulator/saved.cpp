// The saved form, which docs/saved-accumulators.md defines: a signature, the header, the words, and a checksum.
#include <bit>

#include "accumulator/accumulation.hpp"
#include "accumulator/totals.hpp"

namespace gridfold::dynamic {
namespace {

using namespace detail;

static_assert(std::endian::native == std::endian::little, "gridfold: words are saved as they lie in memory");

constexpr std::string_view signature = "GRIDFOLD";
constexpr size_t word_bytes = sizeof(int64_t);
constexpr size_t frame_bytes = signature.size() + sizeof(header) + sizeof(uint32_t);

/// zlib's CRC-32.
uint32_t checksum_of(std::span<const std::byte> bytes) {
  static constexpr auto table = [] {
    std::array<uint32_t, 256> remainders{};
    for (uint32_t byte = 0; byte < remainders.size(); ++byte) {
      remainders[byte] = byte;
      for (int bit = 0; bit < 8; ++bit) remainders[byte] = remainders[byte] >> 1 ^ (remainders[byte] & 1) * 0xedb88320;
    }
    return remainders;
  }();
  uint32_t crc = ~0U;
  for (const std::byte next : bytes) crc = crc >> 8 ^ table[(crc ^ static_cast<uint8_t>(next)) & 0xff];
  return ~crc;
}

void require(bool is_sound, const char* part) {
  if (!is_sound) refuse(std::string("the saved accumulator has the right checksum, but impossible ") + part);
}

bool is_within(int64_t value, int64_t lowest, int64_t highest) { return value >= lowest && value <= highest; }

/// Of a header whose version has been checked.
accumulator_kind checked_kind(const header& head) {
  const accumulator_kind kind = kind_of(head);
  require(header_of(kind).has_kind_of(head), "options");
  require(kind.by_columns ? is_within(head.rank, header::no_shape, max_rank - 1) : head.rank == 0, "dimensions");
  layout shape{static_cast<int>(head.shape().size())};
  std::ranges::copy(head.shape(), shape.extent);
  checked_size(shape);
  require(std::ranges::equal(head.extent, std::span(shape.extent).first(max_rank - 1)), "extents");
  const auto [size, begin, end] = head.seen;
  require(is_within(size, 0, head.rank == header::no_shape ? 0 : most_accumulated), "counts");
  const bool has_range = layout_of(kind).has_indices && size > 0;
  require(has_range ? begin >= 0 && begin < end && end <= most_index : begin == 0 && end == 0, "indices");
  return kind;
}

/// So that no later merge can carry out of the last limb.
template <class Total>
void check_sum(const int64_t* words, int64_t size) {
  using sum = typename Total::finite_sum;
  for (int i = 0; i < tally_count; ++i) require(is_within(words[i], 0, i == terms ? size : words[terms]), "counts");
  const int top_bit = words[terms] == 0 ? -limb_bits : sum::highest - sum::lowest + 65 - leading_zeros(words[terms]);
  for (int i = 0; i < sum::limbs; ++i) {
    const int64_t limit = i * limb_bits > top_bit ? 0 : int64_t{1} << least(top_bit - i * limb_bits, limb_bits - 1);
    require(is_within(words[tally_count + i], -limit, least<int64_t>(limit, INT32_MAX)), "sums");
  }
}

void check_others(const state_layout& layout, const int64_t* words, coverage seen) {
  if (layout.extremes != layout.absent) {
    const int64_t* const places = words + layout.extremes;
    const int64_t last = layout.has_indices ? seen.end : least<int64_t>(seen.size, 1);
    for (int i = 0; i < 3; ++i) require(is_within(places[i], 0, last), "indices");
    require(
        (places[0] == 0) == (places[1] == 0) && static_cast<uint64_t>(places[3]) <= static_cast<uint64_t>(places[4]),
        "extremes");
  }
  const other_totals found = other_totals::load(layout, words, 0);
  require(is_within(found.real.exponent, -1100 * seen.size, 1100 * seen.size), "products");
  const double most_others = static_cast<double>(seen.size) * power_of_two<double>(exponentials_scale + 1);
  require(found.others.head >= 0 && found.others.head <= most_others &&
              magnitude_of(found.others.tail) <= found.others.head,
          "exponentials");
}

void check_group(const state_layout& layout, const int64_t* words, coverage seen) {
  visit_range(layout.type, [&]<class S>(S) {
    if (layout.sum != layout.absent) check_sum<total_of_products<S, 1>>(words + layout.sum, seen.size);
    if (layout.products != layout.absent) check_sum<total_of_products<S, 2>>(words + layout.products, seen.size);
  });
  // Integers are finite, and squares are not negative.
  for (const int sum : {layout.sum, layout.products}) {
    if (sum == layout.absent || is_float(layout.type)) continue;
    require((words[sum + nan_terms] | words[sum + positive_infinities] | words[sum + negative_infinities]) == 0,
            "counts");
  }
  if (layout.products != layout.absent && !layout.has_pairs)
    require(words[layout.products + negative_infinities] == 0, "counts");
  if (layout.counts != layout.absent) {
    const int64_t* const counts = words + layout.counts;
    require(is_within(counts[0], 0, seen.size) && is_within(counts[1], 0, counts[0]), "counts");
  }
  check_others(layout, words, seen);
}

header checked_frame(std::span<const std::byte> saved) {
  const std::string_view text(reinterpret_cast<const char*>(saved.data()), saved.size());
  if (!signature.starts_with(text.substr(0, signature.size())))
    refuse("this is not a saved accumulator: it does not start with GRIDFOLD");
  if (saved.size() >= signature.size() + word_bytes) {
    const auto version = detail::from_bytes<int64_t>(&saved[signature.size()]);
    if (version > header::current_version) {
      refuse("the saved accumulator has format version " + std::to_string(version) + ", and needs a newer gridfold");
    }
  }
  if (saved.size() < frame_bytes)
    refuse("the saved accumulator is cut short, at " + std::to_string(saved.size()) + " bytes");
  const auto body = saved.first(saved.size() - sizeof(uint32_t));
  if (checksum_of(body) != detail::from_bytes<uint32_t>(body.data() + body.size())) {
    refuse("the saved accumulator was cut short or altered: its checksum is wrong");
  }
  return detail::from_bytes<header>(&saved[signature.size()]);
}

}  // namespace

std::vector<std::byte> accumulator::to_bytes() const {
  const std::vector<int64_t> words = state_->snapshot();
  std::vector<std::byte> saved(frame_bytes + words.size() * word_bytes);
  auto to = saved.begin();
  const auto append = [&](auto values) { to = std::ranges::copy(std::as_bytes(values), to).out; };
  append(std::span(signature));
  append(std::span(&state_->head, 1));
  append(std::span(words));
  const uint32_t checksum = checksum_of({saved.begin(), to});
  append(std::span(&checksum, 1));
  return saved;
}

accumulator accumulator::from_bytes(std::span<const std::byte> saved) {
  const header head = checked_frame(saved);
  accumulator opened(checked_kind(head));
  const state_layout& layout = opened.state_->layout;
  require(saved.size() == frame_bytes + head.groups() * layout.words * word_bytes, "length");
  std::vector<int64_t> words(head.groups() * layout.words);
  std::ranges::copy(saved.subspan(signature.size() + sizeof(header), words.size() * word_bytes),
                    std::as_writable_bytes(std::span(words)).begin());
  for (size_t first = 0; first < words.size(); first += layout.words) check_group(layout, &words[first], head.seen);
  opened.state_->assign(head, words, 1);
  return opened;
}

void accumulator::load(std::span<const std::byte> saved) {
  accumulator opened = from_bytes(saved);
  header mine = header_of(kind());
  join_or_refuse(mine, opened.state_->head, 0, "this accumulator", "the saved one");
  *this = std::move(opened);
}

}  // namespace gridfold::dynamic
