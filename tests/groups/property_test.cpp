// Seeded shapes, strides, lengths and types: every group has the bits of a whole-array call on its values.
// The hard patterns leave most enclosures undecided, so each traversal meets the redo too.
#include <numeric>

#include "groups/problem.hpp"

namespace support {
namespace {

namespace gf = gridfold;
using oracle::number_type;
using generator = std::mt19937_64;

int64_t below(int64_t limit, generator& random) { return static_cast<int64_t>(random() % limit); }

/// From 1 up to 2^bits, with every magnitude equally likely.
int64_t of_any_size(int bits, generator& random) { return 1 + below(int64_t{2} << below(bits, random), random); }

arrangement any_arrangement(generator& random) { return random() % 3 == 0 ? arrangement::any : arrangement::dense; }

void check_axes(bool gpu, const number_type& type, pattern kind, const extents& shape, uint32_t axes, arrangement how,
                generator& random) {
  grouped_problem given = draw_problem(type, kind, shape, how, random);
  given.axes = axes;
  check_groups(gpu, given, random);
}

TEST_P(groups, any_axes_of_any_view) {
  for_cases(400, [](const number_type& type, pattern kind, generator& random) {
    extents shape(random() % 8 == 0 ? below(17, random) : below(5, random));
    int64_t size = 1;
    for (int64_t& extent : shape)
      size *= extent = size > 1500          ? 1
                       : random() % 40 == 0 ? 0
                                            : of_any_size(shape.size() > 4 ? 1
                                                          : size < 40      ? 7
                                                                           : 3,
                                                          random);
    check_axes(on_gpu(), type, kind, shape, random() % (1U << shape.size()), arrangement::any, random);
  });
}

TEST_P(groups, rows_and_columns_of_every_length) {
  for_cases(400, [](const number_type& type, pattern kind, generator& random) {
    const int64_t length = random() % 3 == 0 ? int64_t{1} << below(13, random) : of_any_size(15, random);
    const int64_t count = 1 + below(std::clamp<int64_t>(40'000 / length, 3, 300), random);
    const bool are_rows = random() % 2 == 0;
    check_axes(on_gpu(), type, kind, are_rows ? extents{count, length} : extents{length, count}, are_rows ? 2 : 1,
               arrangement::dense, random);
  });
}

TEST_P(groups, outer_and_inner_axes_together) {
  for_cases(100, [](const number_type& type, pattern kind, generator& random) {
    const int64_t inner = of_any_size(12, random);
    const extents shape{1 + below(std::min<int64_t>(9000 / inner, 400), random), of_any_size(5, random), inner};
    check_axes(on_gpu(), type, kind, shape, inner < 60 && random() % 2 == 0 ? 2 : 5, arrangement::dense, random);
  });
}

// Lanes run along the outer axis then, with the short one across them or in its place.
TEST_P(groups, a_short_axis_inside_a_long_one) {
  for_cases(100, [](const number_type& type, pattern kind, generator& random) {
    extents shape{0, of_any_size(4, random), 2 + below(random() % 2 == 0 ? 3 : 15, random),
                  random() % 2 == 0 ? 1 : of_any_size(6, random)};
    shape[0] = 2 + below(30'000 / (shape[1] * shape[2] * shape[3]) + 20, random);
    check_axes(on_gpu(), type, kind, shape, 5, any_arrangement(random), random);
  });
}

// The CPU puts several such lines side by side in a panel.
TEST_P(groups, many_short_lines_of_groups) {
  for_cases(60, [](const number_type& type, pattern kind, generator& random) {
    const extents shape{1 + below(2, random), 1 + below(60, random), of_any_size(4, random),
                        1 + of_any_size(5, random)};
    check_axes(on_gpu(), type, kind, shape, 4, any_arrangement(random), random);
  });
}

// So long that their pieces meet in three rounds.
TEST_P(groups, a_few_very_long_groups) {
  for_cases(8, [](const number_type& type, pattern kind, generator& random) {
    const int64_t length = 1'100'000 + below(9, random);
    const bool are_rows = random() % 2 == 0;
    check_axes(on_gpu(), type, kind, are_rows ? extents{2, length} : extents{length, 2}, are_rows ? 2 : 1,
               arrangement::dense, random);
  });
}

/// Lengths that sum to about `rows`: alike, or with a few giants among many tiny ones.
extents draw_lengths(int64_t rows, generator& random) {
  const int64_t longest = of_any_size(14, random);
  const uint64_t giants_in_64 = random() % 3;
  extents lengths;
  for (int64_t left = rows; left > 0 && lengths.size() < 1500; left -= lengths.back()) {
    lengths.push_back(std::min(left, below((random() % 64 < giants_in_64 ? rows / 2 : longest) + 1, random)));
  }
  lengths.resize(lengths.size() + below(3, random));
  return lengths;
}

grouped_problem draw_rows(const number_type& type, pattern kind, gf::grouped_by by, generator& random) {
  const extents features = random() % 2 == 0   ? extents{}
                           : random() % 4 == 0 ? extents{2, of_any_size(3, random)}
                                               : extents{of_any_size(7, random)};
  const int64_t width = std::accumulate(features.begin(), features.end(), int64_t{1}, std::multiplies{});
  extents lengths = draw_lengths(below(60'000 / width, random) >> below(3, random) * 4, random);
  lengths.resize(std::min<size_t>(lengths.size(), 3000 / width));
  const bool has_offsets = by == gf::grouped_by::offsets || by == gf::grouped_by::bounds;
  extents offsets{has_offsets ? below(2, random) * 5 : 0};
  for (const int64_t length : lengths) offsets.push_back(offsets.back() + length);
  extents shape{offsets.back() + (has_offsets ? below(2, random) * 3 : 0)};
  shape.insert(shape.end(), features.begin(), features.end());

  grouped_problem given = draw_problem(type, kind, shape, any_arrangement(random), random);
  given.kind = by;
  given.count = std::ssize(lengths);
  if (by == gf::grouped_by::offsets) given.first = offsets;
  for (int64_t part = 0; part < given.count && by != gf::grouped_by::offsets; ++part) {
    if (by == gf::grouped_by::bounds) {
      given.first.push_back(below(shape[0] - lengths[part] + 1, random));
      given.second.push_back(given.first.back() + lengths[part]);
    } else {
      given.first.insert(given.first.end(), lengths[part], by == gf::grouped_by::runs ? part % 3 * 1000 : part);
    }
  }
  if (by == gf::grouped_by::keys) std::ranges::shuffle(given.first, random);
  return given;
}

void check_rows(bool gpu, gf::grouped_by by, const number_type& type, pattern kind, generator& random) {
  check_groups(gpu, draw_rows(type, kind, by, random), random);
}

TEST_P(groups, segments_by_offsets) { for_cases(300, std::bind_front(check_rows, on_gpu(), gf::grouped_by::offsets)); }
TEST_P(groups, segments_that_overlap) { for_cases(80, std::bind_front(check_rows, on_gpu(), gf::grouped_by::bounds)); }
TEST_P(groups, unsorted_keys) { for_cases(150, std::bind_front(check_rows, on_gpu(), gf::grouped_by::keys)); }
TEST_P(groups, sorted_keys) { for_cases(81, std::bind_front(check_rows, on_gpu(), gf::grouped_by::sorted_keys)); }
TEST_P(groups, runs_of_keys) { for_cases(50, std::bind_front(check_rows, on_gpu(), gf::grouped_by::runs)); }

// From few keys, whose table has every digit and wraps often, to more than a table holds.
TEST_P(groups, sums_by_any_number_of_keys) {
  for_cases(24, [](const number_type& type, pattern kind, generator& random) {
    const int64_t counts[] = {1, 16, 700, 4096, 9000};
    grouped_problem given = draw_problem(type, kind, {150'000}, arrangement::dense, random);
    given.kind = gf::grouped_by::keys;
    given.count = counts[random() % 5];
    given.y.reset();
    for (int64_t row = 0; row < given.shape[0]; ++row) given.first.push_back(below(given.count, random));
    check_groups(on_gpu(), given, random);
  });
}

class drawn_list {
 public:
  drawn_list(bool gpu, pattern kind, generator& random)
      : gpu_(gpu), skip_nan_(random() % 2 == 0), is_paired_(random() % 5 == 0) {
    const uint64_t first_type = random() % 4;
    const uint64_t types = 1 + random() % (4 - first_type);
    const bool is_long = random() % 8 == 0;
    for (int64_t left = is_long ? 3000 : below(20, random); left > 0; --left) {
      const number_type& type = oracle::all_types()[first_type + random() % types];
      const int64_t size = of_any_size(is_long ? 5 : 14, random) - 1;
      const auto draw = [&] { return size == 0 ? std::vector<uint64_t>{} : generate(type, kind, size, random); };
      member_list& array = arrays_.emplace_back(
          oracle::problem{type, draw(), is_paired_ ? draw() : std::vector<uint64_t>{}, {}, skip_nan_}, extents(size));
      std::iota(array.indices.begin(), array.indices.end(), 0);
      list_.add({dtype_of(type), place(type, array.values.x, random), size,
                 is_paired_ ? place(type, array.values.y, random) : nullptr});
    }
  }

  void check(bool are_together, generator& random) const {
    const std::vector<member_list> expected = are_together ? std::vector{joined()} : arrays_;
    const auto questions =
        questions_for({oracle::type_named("float32"), {0, 0}, std::vector<uint64_t>(is_paired_ ? 2 : 0)}, random);
    const auto if_empty = !are_together && random() % 2 == 0 ? std::optional<int64_t>(1) : std::nullopt;
    const gf::list_of_arrays all{list_, are_together, skip_nan_, if_empty};
    const answers got = collect(gpu_, questions, std::ssize(expected), [&](auto requests, gf::status* faults) {
      gpu_ ? gf::dynamic::reduce_into(gf::gpu{}, all, requests, faults)
           : gf::dynamic::reduce(gf::cpu{}, all, requests, faults);
    });
    expect_as_alone(expected, questions, got, if_empty);
  }

 private:
  const void* place(const number_type& type, const std::vector<uint64_t>& bits, generator& random) {
    const size_t width = type.bits / 8;
    return memory_
        .emplace_back(
            copy_to(gpu_, narrowed(bits, width).data(), bits.size() * width, random() % 2 * (random() % 8) * width))
        .get();
  }

  member_list joined() const {
    const bool has_doubles =
        std::ranges::any_of(arrays_, [](const member_list& array) { return array.values.type.bits == 64; });
    const number_type& wide = oracle::type_named(has_doubles ? "float64" : "float32");
    member_list all{{wide, {}, {}, {}, skip_nan_}, {}};
    for (const auto& [values, indices] : arrays_) {
      const number_type& type = values.type;
      const auto widened = [&](uint64_t bits) {
        const uint64_t magnitude = bits & ~type.sign();
        const uint64_t sign = magnitude != bits ? wide.sign() : 0;
        if (magnitude >= type.infinity()) return magnitude == type.infinity() ? sign | wide.infinity() : wide.nan();
        return sign | oracle::nearest(wide, oracle::value_of(type, magnitude));
      };
      std::ranges::transform(values.x, std::back_inserter(all.values.x), widened);
      std::ranges::transform(values.y, std::back_inserter(all.values.y), widened);
    }
    all.indices.resize(all.values.x.size());
    std::iota(all.indices.begin(), all.indices.end(), 0);
    return all;
  }

  bool gpu_;
  bool skip_nan_;
  bool is_paired_;
  std::vector<member_list> arrays_;
  std::vector<std::shared_ptr<void>> memory_;
  gf::list list_;
};

TEST_P(groups, lists_of_mixed_lengths_and_types) {
  for_cases(60, [](const number_type& /*type*/, pattern kind, generator& random) {
    const drawn_list list(on_gpu(), kind, random);
    list.check(false, random);
    SCOPED_TRACE("together");
    list.check(true, random);
  });
}

std::vector<std::string> executors() {
  std::vector<std::string> all = gf::cpu_targets();
  all.emplace_back("gpu");
  return all;
}

INSTANTIATE_TEST_SUITE_P(on, groups, testing::ValuesIn(executors()), [](const auto& test) { return test.param; });

}  // namespace
}  // namespace support
