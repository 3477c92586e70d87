#include "support/patterns.hpp"

#include <algorithm>
#include <cmath>

namespace support {
namespace {

using oracle::number_type;

class source {
 public:
  source(const number_type& type, std::mt19937_64& random) : type_(type), random_(random) {}

  uint64_t below(uint64_t bound) { return random_() % bound; }
  bool one_in(uint64_t n) { return below(n) == 0; }

  std::vector<uint64_t> floats(pattern kind, int64_t size) {
    const int fields = 2 * type_.bias() + 1;
    const int width = std::min<int>(1 + static_cast<int>(below(48)), fields);
    const int lowest = static_cast<int>(below(fields - width + 1));
    const uint64_t centre = with_field(lowest) & ~uint64_t{15};
    const uint64_t rarity = one_in(4) ? 1 : 1 + below(size + 1);
    const uint64_t flavour = below(4);

    std::vector<uint64_t> values(size);
    for (uint64_t& value : values) {
      switch (kind) {
        case pattern::any_bits:
        case pattern::cancelling: value = with_field(below(fields)); break;
        case pattern::band: value = with_field(lowest + below(width)); break;
        case pattern::ties: value = 0; break;
        case pattern::tiny:
          value = with_field(below(2)) & (type_.sign() | (type_.sign() - 1) >> below(type_.bits));
          break;
        case pattern::huge: value = (type_.infinity() - 1 - below(4)) | (flavour == 0 ? 0 : sign()); break;
        case pattern::offset: value = centre + below(1 + 5 * flavour); break;
        case pattern::special: value = one_in(rarity) ? special(flavour) : bell(); break;
        case pattern::nans: value = one_in(rarity) ? nan() : bell(); break;
        case pattern::zeros: value = flavour == 0 ? type_.sign() : one_in(rarity) ? sign() : type_.sign(); break;
        default: value = bell();
      }
    }
    if (size > 0) arrange(values, kind, flavour);
    return values;
  }

  std::vector<uint64_t> integers(pattern kind, int64_t size) {
    const uint64_t flavour = below(4);
    const uint64_t highest = type_.is_signed ? type_.sign() - 1 : type_.all_bits();
    const uint64_t rarity = 1 + size / (1 + below(70));
    const auto signed_form = [&](uint64_t magnitude) {
      return type_.is_signed && one_in(2) ? 0 - magnitude : magnitude;
    };
    std::vector<uint64_t> values(size);
    for (uint64_t& value : values) {
      switch (kind) {
        case pattern::normal:
        case pattern::outlier: value = signed_form(below(100)); break;
        case pattern::tiny: value = signed_form(below(2)); break;
        case pattern::huge: value = highest ^ (0 - (flavour < 2 ? flavour : below(2))); break;
        case pattern::offset: value = highest - below(1 + flavour); break;
        case pattern::special: value = signed_form(one_in(rarity) ? 2 + below(1 + flavour) : 1); break;
        case pattern::zeros: value = 0; break;
        case pattern::band: value = signed_form(random_() >> (16 * flavour)); break;
        default: value = random_();
      }
    }
    if (kind == pattern::cancelling) {
      for (int64_t i = 0; i + 1 < size; i += 2) values[i + 1] = 0 - values[i];
    }
    if (kind == pattern::outlier && size > 0) values[below(size)] = random_();
    for (uint64_t& value : values) value &= type_.all_bits();
    if (kind == pattern::sorted) std::ranges::sort(values);
    return values;
  }

 private:
  /// What a pattern of floats does to the values as a whole.
  void arrange(std::vector<uint64_t>& values, pattern kind, uint64_t flavour) {
    const int fields = 2 * type_.bias() + 1;
    const int64_t size = std::ssize(values);
    if (kind == pattern::cancelling) {
      for (int64_t i = 0; i + 1 < size; i += 2) values[i + 1] = values[i] ^ type_.sign();
      if (size % 2 == 1) values.back() = bell();
    }
    if (kind == pattern::ties && size >= 3) {
      const int field = type_.precision + 2 + static_cast<int>(below(fields - type_.precision - 2));
      values[0] = with_field(field);
      values[1] = sign() | static_cast<uint64_t>(field - type_.precision) << (type_.precision - 1);
      values[2] = flavour < 2 ? 0 : with_field(below(field - type_.precision - 1));
    }
    if (kind == pattern::cancelling || kind == pattern::ties) std::ranges::shuffle(values, random_);
    if (kind == pattern::outlier) values[below(size)] = with_field(below(fields));
    if (kind == pattern::sorted) {
      std::ranges::sort(values, {},
                        [&](uint64_t v) { return (v & type_.sign()) != 0 ? ~v & type_.all_bits() : v | type_.sign(); });
    }
  }

  uint64_t sign() { return one_in(2) ? type_.sign() : 0; }
  uint64_t fraction() { return below(uint64_t{1} << (type_.precision - 1)); }
  uint64_t with_field(uint64_t field) { return sign() | field << (type_.precision - 1) | fraction(); }
  uint64_t nan() { return sign() | type_.infinity() | std::max<uint64_t>(fraction() >> below(type_.precision), 1); }

  /// Like a bell curve near zero, each binade has half the values of the one above.
  uint64_t bell() { return with_field(std::max(type_.bias() + 1 - std::countr_zero(random_()), 0)); }

  uint64_t special(uint64_t flavour) {
    if (one_in(4)) return sign();
    if (flavour == 3) return one_in(2) ? nan() : sign() | type_.infinity();
    return type_.infinity() | (flavour == 0 ? 0 : flavour == 1 ? type_.sign() : sign());
  }

  const number_type& type_;
  std::mt19937_64& random_;
};

}  // namespace

std::vector<uint64_t> generate(const number_type& type, pattern kind, int64_t size, std::mt19937_64& random) {
  source from(type, random);
  return type.is_float() ? from.floats(kind, size) : from.integers(kind, size);
}

uint64_t bits_near(const number_type& type, double value) {
  const uint64_t sign = std::signbit(value) ? type.sign() : 0;
  if (std::isnan(value)) return type.nan();
  return sign | (std::isinf(value) ? type.infinity() : oracle::nearest(type, value));
}

uint64_t first_seed() {
  const char* setting = std::getenv("GRIDFOLD_SEED");
  return setting == nullptr ? 0 : std::stoull(setting) << 32;
}

}  // namespace support
