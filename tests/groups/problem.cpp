#include "groups/problem.hpp"

#include <numeric>

#include "support/float_modes.hpp"

namespace support {
namespace {

namespace gf = gridfold;

/// Calls `use(index)` in row-major order.
template <class Use>
void for_each_index(const extents& shape, Use use) {
  if (std::ranges::count(shape, 0) != 0) return;
  for (extents index(shape.size());;) {
    use(index);
    size_t axis = shape.size();
    while (axis > 0 && ++index[axis - 1] == shape[axis - 1]) index[--axis] = 0;
    if (axis == 0) return;
  }
}

/// The rows of each segment, key or run.
std::vector<extents> rows_of_parts(const grouped_problem& given) {
  using enum gf::grouped_by;
  std::vector<extents> parts(given.kind == runs ? 0 : given.count);
  if (given.kind == offsets || given.kind == bounds) {
    for (int64_t part = 0; part < given.count; ++part) {
      const int64_t end = given.kind == offsets ? given.first[part + 1] : given.second[part];
      for (int64_t row = given.first[part]; row < end; ++row) parts[part].push_back(row);
    }
    return parts;
  }
  for (int64_t row = 0; row < given.shape[0]; ++row) {
    if (given.kind == runs && (row == 0 || given.first[row] != given.first[row - 1])) parts.emplace_back();
    (given.kind == runs ? parts.back() : parts[given.first[row]]).push_back(row);
  }
  return parts;
}

std::vector<member_list> members_of(const grouped_problem& given) {
  const bool by_rows = given.kind > gf::grouped_by::axes;
  extents kept = given.shape;
  extents reduced = given.shape;
  for (size_t axis = 0; axis < kept.size(); ++axis) ((by_rows ? 1 : given.axes) >> axis & 1 ? kept : reduced)[axis] = 1;

  std::vector<member_list> groups;
  const auto add = [&](const extents& index, int64_t number) {
    member_list& group = groups.back();
    group.values.x.push_back(given.x.at(index));
    if (given.y) group.values.y.push_back(given.y->at(index));
    if (given.mask) group.values.mask.push_back(static_cast<uint8_t>(given.mask->at(index)));
    group.indices.push_back(number);
  };
  for (const extents& rows : by_rows ? rows_of_parts(given) : std::vector<extents>(1)) {
    for_each_index(kept, [&](const extents& outer) {
      groups.push_back({{given.type, {}, {}, {}, given.skip_nan}, {}});
      extents index = outer;
      for (const int64_t row : rows) add(index, index[0] = row);
      if (by_rows) return;
      for_each_index(reduced, [&](const extents& inner) {
        std::ranges::transform(outer, inner, index.begin(), std::plus{});
        add(index, std::ssize(groups.back().indices));
      });
    });
  }
  return groups;
}

std::vector<gf::dynamic::request> requests_of(const std::vector<question>& questions, const std::vector<void*>& to) {
  std::vector<gf::dynamic::request> requests;
  requests.reserve(questions.size());
  for (size_t i = 0; i < questions.size(); ++i) {
    requests.push_back(
        {operation_named(questions[i].op), {to[i], dtype_of(questions[i].to), true}, questions[i].correction});
  }
  return requests;
}

answers answer_alone(const oracle::problem& given, const std::vector<question>& questions) {
  const size_t width = given.type.bits / 8;
  const std::vector<char> x = narrowed(given.x, width);
  const std::vector<char> y = narrowed(given.y, width);
  const gf::dynamic::array values{dtype_of(given.type),
                                  x.data(),
                                  std::ssize(given.x),
                                  given.y.empty() ? nullptr : y.data(),
                                  {given.mask.empty() ? nullptr : given.mask.data(), false, given.skip_nan}};
  return collect(false, questions, 1,
                 [&](auto requests, gf::status* faults) { gf::dynamic::reduce(gf::cpu{1}, values, requests, faults); });
}

void expect_oracle_agrees(const oracle::solution& truth, const oracle::problem& given, const question& q,
                          uint64_t bits) {
  if (q.op == "prod" && given.type.is_float()) {
    EXPECT_LE(truth.prod_error(q.to, bits), 0.5 + std::ldexp(static_cast<double>(given.x.size()), q.to.precision - 53));
  } else if (q.op != "logsumexp") {
    EXPECT_EQ(truth.exact(q.op, q.to, q.correction).value_or(bits), bits) << q.op;
  } else if (given.x.size() <= 300) {
    EXPECT_LE(truth.logsumexp_error(q.to, bits), 4);
  }
}

bool is_empty(const oracle::problem& given) {
  const oracle::number_type& type = given.type;
  const auto is_skipped = [&](uint64_t bits) {
    return given.skip_nan && type.is_float() && (bits & ~type.sign()) > type.infinity();
  };
  for (size_t i = 0; i < given.x.size(); ++i) {
    const bool is_kept = given.mask.empty() || given.mask[i] != 0;
    if (is_kept && !is_skipped(given.x[i]) && (given.y.empty() || !is_skipped(given.y[i]))) return false;
  }
  return true;
}

/// What a result for a group's values alone becomes among groups.
uint64_t in_group(uint64_t bits, const question& q, const extents& indices, std::optional<int64_t> fallback) {
  if (fallback && q.op != "count" && q.op != "nans" && q.op != "infs") {
    return q.to.is_float() ? bits_near(q.to, static_cast<double>(*fallback)) : *fallback;
  }
  return q.op.starts_with("arg") && bits != ~uint64_t{0} ? indices[bits] : bits;
}

}  // namespace

uint64_t strided::at(const extents& index) const {
  return memory.at(std::inner_product(index.begin(), index.end(), strides.begin(), origin));
}

strided arrange(const oracle::number_type& type, pattern kind, const extents& shape, arrangement how,
                std::mt19937_64& random) {
  const auto sometimes = [&](uint64_t one_in) { return how == arrangement::any && random() % one_in == 0; };
  std::vector<size_t> order(shape.size());
  std::iota(order.rbegin(), order.rend(), 0);
  if (sometimes(2)) std::ranges::shuffle(order, random);
  strided array{{}, extents(shape.size())};
  int64_t size = 1;
  for (const size_t axis : order) {
    if (sometimes(8)) continue;
    const int64_t stride = sometimes(4) && size < 1000 ? size + 1 + static_cast<int64_t>(random() % 2) : size;
    const bool is_reversed = sometimes(4);
    const int64_t reach = stride * std::max<int64_t>(shape[axis] - 1, 0);
    array.strides[axis] = is_reversed ? -stride : stride;
    array.origin += is_reversed ? reach : 0;
    size += reach;
  }
  array.memory = generate(type, kind, size, random);
  return array;
}

grouped_problem draw_problem(const oracle::number_type& type, pattern kind, const extents& shape, arrangement how,
                             std::mt19937_64& random) {
  grouped_problem given{type, shape, arrange(type, kind, shape, how, random)};
  given.skip_nan = random() % 2 == 0;
  if (random() % 5 == 0) given.y = arrange(type, kind, shape, how, random);
  if (random() % 6 == 0) {
    given.mask = arrange(type, pattern::normal, shape, random() % 2 == 0 ? how : arrangement::any, random);
    const uint64_t kept_in_8 = random() % 9;
    for (uint64_t& flag : given.mask->memory) flag = random() % 8 < kept_in_8 ? 1 << random() % 8 : 0;
  }
  if (random() % 4 == 0) given.if_empty = 1;
  const gf::dtype index_types[] = {gf::dtype::int32, gf::dtype::uint32, gf::dtype::int64, gf::dtype::uint64};
  given.index_type = index_types[random() % 4];
  return given;
}

answers collect(bool gpu, const std::vector<question>& questions, int64_t groups,
                const std::function<void(std::span<const gf::dynamic::request>, gf::status*)>& reduce) {
  // Each output is followed by bytes that must not change.
  constexpr char poison = 0x5a;
  const size_t each = groups * 8 + 8;
  std::vector<char> bytes(each * questions.size() + 8, poison);
  bytes[each * questions.size()] = 0;
  const auto memory = copy_to(gpu, bytes.data(), bytes.size());
  std::vector<void*> to;
  for (size_t i = 0; i <= questions.size(); ++i) to.push_back(static_cast<char*>(memory.get()) + i * each);
  reduce(requests_of(questions, to), static_cast<gf::status*>(to.back()));
  copy_bytes(gpu, bytes.data(), memory.get(), bytes.size());

  answers got{{}, static_cast<gf::fault>(bytes[each * questions.size()])};
  for (size_t i = 0; i < questions.size(); ++i) {
    const size_t width = questions[i].to.bits / 8;
    got.bits.emplace_back(groups);
    for (int64_t group = 0; group < groups; ++group)
      std::memcpy(&got.bits[i][group], &bytes[i * each + group * width], width);
    EXPECT_EQ(bytes[i * each + groups * width], poison) << "written beyond the results";
  }
  return got;
}

answers ask(bool gpu, const grouped_problem& given, const std::vector<question>& questions, int64_t groups) {
  std::vector<std::shared_ptr<void>> memory;
  const auto place = [&](const auto& values, size_t width, size_t skew = 0) {
    const std::vector<char> bytes = narrowed({values.begin(), values.end()}, width);
    return static_cast<char*>(memory.emplace_back(copy_to(gpu, bytes.data(), bytes.size(), skew * width)).get());
  };
  const auto place_array = [&](const strided& array, size_t width, int64_t* strides) {
    std::ranges::copy(array.strides, strides);
    return place(array.memory, width, array.memory.size() % 3 == 0 ? array.memory.size() % 7 : 0) +
           array.origin * width;
  };
  const auto place_integers = [&](const extents& values) {
    return gf::integers{place(values, size_of(given.index_type)), given.index_type, std::ssize(values)};
  };

  const size_t width = given.type.bits / 8;
  gf::dynamic::groups all{};
  all.shape.rank = static_cast<int>(given.shape.size());
  std::ranges::copy(given.shape, all.shape.extent);
  all.values = {dtype_of(given.type), place_array(given.x, width, all.shape.stride),
                std::accumulate(given.shape.begin(), given.shape.end(), int64_t{1}, std::multiplies{})};
  all.values.select.skip_nan = given.skip_nan;
  if (given.y) all.values.second = place_array(*given.y, width, all.shape.second_stride);
  if (given.mask)
    all.values.select.mask = reinterpret_cast<uint8_t*>(place_array(*given.mask, 1, all.shape.mask_stride));
  all.by = {given.kind, given.axes, given.count, place_integers(given.first), place_integers(given.second)};
  if (given.if_empty) all.by.if_empty = *given.if_empty;
  if (given.kind == gf::grouped_by::runs) {
    all.by.run_keys = place(extents(given.count), size_of(given.index_type));
    all.by.run_count = reinterpret_cast<int64_t*>(place(extents(1), sizeof(int64_t)));
  }
  return collect(gpu, questions, groups, [&](auto requests, gf::status* faults) {
    const next_float_modes modes;
    gpu ? gf::dynamic::reduce_into(gf::gpu{}, all, requests, faults)
        : gf::dynamic::reduce(gf::cpu{}, all, requests, faults);
  });
}

void expect_as_alone(const std::vector<member_list>& groups, const std::vector<question>& questions, const answers& got,
                     std::optional<int64_t> if_empty) {
  gf::fault expected_fault = gf::fault::none;
  for (size_t group = 0; group < groups.size() && !testing::Test::HasFailure(); ++group) {
    const auto& [values, indices] = groups[group];
    const answers alone = answer_alone(values, questions);
    if (alone.seen != gf::fault::none) expected_fault = alone.seen;
    const bool falls_back = if_empty && is_empty(values);
    const bool has_oracle = !falls_back && values.x.size() < 20'000 && group % (groups.size() / 3 + 1) == 0;
    const auto truth = has_oracle ? std::optional<oracle::solution>(values) : std::nullopt;
    for (size_t i = 0; i < questions.size(); ++i) {
      const question& q = questions[i];
      const bool is_rounded_product = q.op == "prod" && values.type.is_float();
      const uint64_t bits = is_rounded_product ? got.bits[i][group] : alone.bits[i][0];
      if (truth) expect_oracle_agrees(*truth, values, q, bits);
      const uint64_t expected = in_group(bits, q, indices, falls_back ? if_empty : std::nullopt);
      EXPECT_EQ(got.bits[i][group], expected) << q.op << " to " << q.to.name << ", correction " << q.correction
                                              << ", group " << group << " of " << values.x.size() << " values";
    }
  }
  if (testing::Test::HasFailure()) return;
  EXPECT_EQ(got.seen, expected_fault);
}

void check_groups(bool gpu, const grouped_problem& given, std::mt19937_64& random) {
  SCOPED_TRACE(testing::Message() << "shape " << testing::PrintToString(given.shape) << ", strides "
                                  << testing::PrintToString(given.x.strides) << ", kind "
                                  << static_cast<int>(given.kind) << ", axes " << given.axes << ", count "
                                  << given.count << ", skip " << given.skip_nan << ", mask " << given.mask.has_value()
                                  << ", fallback " << given.if_empty.has_value());
  const std::vector<member_list> groups = members_of(given);
  const std::vector<question> questions =
      questions_for({given.type, {0, 0}, std::vector<uint64_t>(given.y ? 2 : 0)}, random);
  const answers together = ask(gpu, given, questions, std::ssize(groups));
  expect_as_alone(groups, questions, together, given.if_empty);
  for (size_t i = 0; i < questions.size() && !testing::Test::HasFailure(); ++i) {
    const bool has_own_family =
        std::ranges::count(std::vector<std::string>{"sum", "mean", "var", "norm", "argmax"}, questions[i].op) != 0;
    if (!has_own_family) continue;
    EXPECT_TRUE(ask(gpu, given, {questions[i]}, std::ssize(groups)).bits[0] == together.bits[i])
        << questions[i].op << " alone";
  }
}

void groups::SetUp() {
  gf::use_cpu_target(on_gpu() ? gf::cpu_targets().front() : GetParam());
  if (on_gpu()) REQUIRE_GPU();
}

void groups::for_cases(int cases,
                       const std::function<void(const oracle::number_type&, pattern, std::mt19937_64&)>& check) {
  const bool is_first = on_gpu() || GetParam() == gf::cpu_targets().front();
  const int step = is_first && std::getenv("GRIDFOLD_BRIEF") == nullptr ? 1 : 7;
  const auto& types = oracle::all_types();
  for (int i = 0; i < cases && !HasFailure(); i += step) {
    const uint64_t seed = first_seed() + 1000 * cases + i;
    std::mt19937_64 random(seed);
    const oracle::number_type& type = types[random() % (i % 3 == 0 ? types.size() : 4)];
    const auto kind = static_cast<pattern>(random() % 4 == 0 ? 0 : random() % pattern_count);
    SCOPED_TRACE(testing::Message() << type.name << ", pattern " << static_cast<int>(kind) << ", seed " << seed);
    check(type, kind, random);
  }
}

}  // namespace support
