#include "stress/menu.hpp"

#include <cmath>
#include <random>

#include "gridfold/dynamic_accumulator.hpp"

namespace support {
namespace {

namespace gf = gridfold;
using gf::dtype;
using gf::grouped_by;
using gf::operation;

constexpr int64_t size = 1 << 18;
constexpr int64_t groups = 64;

struct arrays {
  buffer<float> plain;
  buffer<float> cancelling;  ///< So that enclosures leave sums in doubt.
  buffer<int32_t> offsets;
  buffer<int32_t> keys;
  buffer<int32_t> sorted_keys;
};

std::shared_ptr<arrays> make_arrays(bool on_gpu) {
  std::mt19937 random(1);
  std::vector<float> plain(size);
  std::vector<float> cancelling(size);
  std::vector<int32_t> keys(size);
  for (int64_t i = 0; i < size; ++i) {
    plain[i] = static_cast<float>(random() % 20'001) / 1000 - 10;
    cancelling[i] = i % 8 < 4 ? std::ldexp(plain[i], static_cast<int>(random() % 120) - 60) : -cancelling[i - 4];
    keys[i] = static_cast<int32_t>(random() % groups);
  }
  std::vector<int32_t> offsets;
  for (int32_t i = 0; i <= groups; ++i) offsets.push_back(i * i * i);
  std::vector<int32_t> sorted = keys;
  std::ranges::sort(sorted);
  return std::make_shared<arrays>(
      arrays{{on_gpu, plain}, {on_gpu, cancelling}, {on_gpu, offsets}, {on_gpu, keys}, {on_gpu, sorted}});
}

gf::dynamic::groups grouped(const buffer<float>& values, const std::vector<int64_t>& shape, const gf::grouping& by) {
  const gf::layout rows = gf::detail::row_major(shape);
  return {{dtype::float32, values.data(), gf::detail::checked_size(rows)}, rows, by};
}

gf::dynamic::groups by_rows(const buffer<float>& values, grouped_by kind, const buffer<int32_t>& indices) {
  const gf::integers first{indices.data(), dtype::int32, static_cast<int64_t>(indices.size())};
  return grouped(values, {size}, {.kind = kind, .count = groups, .first = first});
}

gf::list_of_arrays listed(const buffer<float>& values, bool are_together) {
  gf::list_of_arrays all{{}, are_together};
  for (int64_t i = 0; i < groups; ++i) all.arrays.add({dtype::float32, values.data() + 1001 * i, 1 + i * i});
  return all;
}

gf::dynamic::request request_for(operation op, char* to) {
  return {op, {to, gf::dynamic::usual_result(op, dtype::float32)}};
}

class menu_writer {
 public:
  template <class Subject>
  void add(const std::string& name, int64_t results, Subject subject_in) {
    for (const operation op : {operation::sum, operation::var, operation::argmax, operation::logsumexp}) {
      menu_call& call = menu.emplace_back(name + ", operation " + std::to_string(static_cast<int>(op)));
      call.can_be_captured = true;
      call.expected.resize(results * size_of(request_for(op, nullptr).to.type));
      gf::dynamic::reduce(gf::cpu{}, subject_in(*on_host_), std::array{request_for(op, call.expected.data())});
      call.make = [op, owner = on_gpu_, subject = subject_in(*on_gpu_)](const gf::gpu& on, char* to,
                                                                        gf::status* faults) {
        const std::array requests{request_for(op, to)};
        faults != nullptr ? gf::dynamic::reduce_into(on, subject, requests, faults)
                          : gf::dynamic::reduce(on, subject, requests);
      };
    }
  }

  /// Each call has an accumulator of its own, which is gone before its kernels run.
  void add_accumulator(const std::string& name, bool by_columns) {
    const auto totals_of = [by_columns](const auto& on, const arrays& from) {
      gf::dynamic::accumulator totals({bit_of(operation::var), dtype::float32, by_columns});
      for (const auto* chunk : {&from.plain, &from.cancelling}) totals.add(on, grouped(*chunk, {512, groups}, {}));
      return totals;
    };
    menu_call& call = menu.emplace_back(name, std::vector<char>((by_columns ? groups : 1) * sizeof(float)), false);
    gf::dynamic::reduce(gf::cpu{}, totals_of(gf::cpu{}, *on_host_),
                        std::array{request_for(operation::var, call.expected.data())});
    call.make = [totals_of, owner = on_gpu_](const gf::gpu& on, char* to, gf::status* faults) {
      const std::array requests{request_for(operation::var, to)};
      faults != nullptr ? gf::dynamic::reduce_into(on, totals_of(on, *owner), requests, faults)
                        : gf::dynamic::reduce(on, totals_of(on, *owner), requests);
    };
  }

  std::vector<menu_call> menu;

 private:
  std::shared_ptr<arrays> on_host_ = make_arrays(false);
  std::shared_ptr<arrays> on_gpu_ = make_arrays(true);
};

}  // namespace

std::vector<menu_call> make_menu() {
  using enum grouped_by;
  menu_writer writer;
  for (const auto values : {&arrays::plain, &arrays::cancelling}) {
    writer.add("one block", 1, [=](const arrays& in) { return grouped(in.*values, {1000}, {}); });
    writer.add("many blocks", 1, [=](const arrays& in) { return grouped(in.*values, {size}, {}); });
    writer.add("short rows", groups, [=](const arrays& in) { return grouped(in.*values, {groups, 8}, {axes, 2}); });
    writer.add("long rows", 4, [=](const arrays& in) { return grouped(in.*values, {4, size / 4}, {axes, 2}); });
    writer.add("columns", 3, [=](const arrays& in) { return grouped(in.*values, {size / 4, 3}, {axes, 1}); });
    writer.add("segments", groups, [=](const arrays& in) { return by_rows(in.*values, offsets, in.offsets); });
  }
  writer.add("keys", groups, [](const arrays& in) { return by_rows(in.plain, keys, in.keys); });
  writer.add("sorted keys", groups, [](const arrays& in) { return by_rows(in.plain, sorted_keys, in.sorted_keys); });
  writer.add("each", groups, [](const arrays& in) { return listed(in.plain, false); });
  writer.add("together", 1, [](const arrays& in) { return listed(in.plain, true); });
  writer.add_accumulator("accumulator", false);
  writer.add_accumulator("column accumulator", true);
  return writer.menu;
}

}  // namespace support
