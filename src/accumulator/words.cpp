#include "accumulator/words.hpp"

#include "accumulator/totals.hpp"
#include "families.hpp"

namespace gridfold::detail {
namespace {

/// The operations that rest on a statistic.
template <template <class> class Statistic>
constexpr uint32_t users_of = []<class... Operations>(type_list<Operations...>) {
  return ((Operations::template statistics<float>::template contains<Statistic<float>> ? bit_of(Operations::id) : 0) |
          ...);
}(all_operations{});

template <class Total>
void make_sum_canonical(int64_t* words, bool has_signs, bool are_floats) {
  Total total;
  load_sum(words, total);
  std::ranges::copy(total.finite.limb, words + tally_count);
  words[zero_is_positive] =
      has_signs && are_floats ? least<int64_t>(words[zero_is_positive], 1) : least<int64_t>(words[terms], 1);
  if (!has_signs) words[positive_infinities] += std::exchange(words[negative_infinities], 0);
}

}  // namespace

state_layout layout_of(const dynamic::accumulator_kind& kind) {
  const auto has = [&](uint32_t operations) { return (kind.operations & operations) != 0; };
  state_layout layout{};
  layout.type = kind.values;
  layout.skip_nan = kind.skip_nan;
  layout.has_pairs = has(bit_of(operation::dot));
  layout.has_indices = has(bit_of(operation::argmin) | bit_of(operation::argmax));
  visit_range(kind.values, [&]<class S>(S) {
    layout.sum_words = total_of_products<S, 1>::words;
    layout.products_words = total_of_products<S, 2>::words;
  });
  const auto place = [&](uint32_t users, int words) {
    return has(users) ? std::exchange(layout.words, layout.words + words) : state_layout::absent;
  };
  layout.sum = place(users_of<sum_statistic>, layout.sum_words);
  layout.products = place(users_of<products_statistic>, layout.products_words);
  layout.counts = place(users_of<counts_statistic>, 2);
  layout.additive = layout.words;
  layout.extremes = place(users_of<extremes_statistic>, 5);
  layout.product = place(users_of<running_product_statistic>, 2);
  layout.exponentials = place(users_of<exponentials_statistic>, 2);
  return layout;
}

std::vector<dynamic::request> requests_for(const state_layout& layout) {
  using enum operation;
  const bool has_sum = layout.sum != layout.absent;
  const bool has_products = layout.products != layout.absent;
  std::vector<dynamic::request> requests;
  if (has_sum || has_products)
    requests.push_back({!has_products ? sum : has_sum ? var : layout.has_pairs ? dot : norm, {}});
  if (layout.counts != layout.absent) requests.push_back({any, {}});
  if (layout.product != layout.absent) requests.push_back({prod, {}});
  if (layout.exponentials != layout.absent) {
    requests.push_back({logsumexp, {nullptr, dtype::float64}});  // The type sets the precision of the terms.
  } else if (layout.extremes != layout.absent) {
    requests.push_back({max, {}});
  }
  return requests;
}

void merge_words(const state_layout& layout, std::span<int64_t> into, const int64_t* later, int64_t shift) {
  for (size_t first = 0; first < into.size(); first += layout.words) {
    int64_t* const mine = &into[first];
    const int64_t* const theirs = later + first;
    std::transform(mine, mine + layout.additive, theirs, mine, std::plus{});
    if (layout.additive == layout.words) continue;
    other_totals_rule{layout}
        .merge(other_totals::load(layout, mine, 0), other_totals::load(layout, theirs, shift))
        .store(layout, mine);
  }
}

void make_canonical(const state_layout& layout, std::span<int64_t> words) {
  visit_range(layout.type, [&]<class S>(S) {
    for (size_t first = 0; first < words.size(); first += layout.words) {
      int64_t* const group = &words[first];
      if (layout.sum != layout.absent)
        make_sum_canonical<total_of_products<S, 1>>(group + layout.sum, true, float_element<S>);
      if (layout.products != layout.absent) {
        make_sum_canonical<total_of_products<S, 2>>(group + layout.products, layout.has_pairs, float_element<S>);
      }
      for (int i = 0; layout.extremes != layout.absent && !layout.has_indices && i < 3; ++i) {
        group[layout.extremes + i] = least<int64_t>(group[layout.extremes + i], 1);
      }
    }
  });
}

}  // namespace gridfold::detail
