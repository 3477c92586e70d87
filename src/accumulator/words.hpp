// The words of many groups, one after another, on the host.
#pragma once

#include <vector>

#include "gridfold/dynamic_accumulator.hpp"
#include "gridfold/ops/state.hpp"

namespace gridfold::detail {

state_layout layout_of(const dynamic::accumulator_kind& kind);

/// With no outputs. The jobs that serve them have between them every statistic of the layout.
std::vector<dynamic::request> requests_for(const state_layout& layout);

/// The indices of `later` gain `shift`. Limbs are added without carries.
void merge_words(const state_layout& layout, std::span<int64_t> into, const int64_t* later, int64_t shift);

/// Makes limbs digits, and drops whatever depends on how values were added and cannot show in a result.
void make_canonical(const state_layout& layout, std::span<int64_t> words);

}  // namespace gridfold::detail
