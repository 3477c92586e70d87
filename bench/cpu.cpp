// The CPU rows, beside a loop that only reads and adds.
#include <cmath>
#include <memory>
#include <random>

#include "cpu_timing.hpp"
#include "gridfold/dynamic_accumulator.hpp"
#include "gridfold/system.hpp"
#include "questions.hpp"
#include "report.hpp"
#include "shapes.hpp"

namespace bench {
namespace {

namespace gf = gridfold;

template <class T>
class cpu_rows {
 public:
  explicit cpu_rows(const report& out) : out_(out) {}

  void run() {
    for (const std::string op : {"sum", "var", "argmax", "describe"}) {
      measure(op, large, 1, 1, 1 / 1.25);
      measure(op, large, 2, 1, 1 / 0.8);
      measure(op, small, 1, 1, op == "argmax" ? std::nullopt : std::optional(op == "sum" ? 1 / 3.0 : 1 / 5.0));
    }
    for (const std::string op : {"norm", "count_nonzero", "prod", "logsumexp"}) measure(op, large, 1, 1, std::nullopt);
    for (const axes_of& what : shapes()) {
      for (const std::string op : {"sum", "var", "argmax"}) measure_axes(op, what);
    }
    measure_add("sum", 0, 1 / 1.25);
    measure_add("var", 0, 1 / 4.0);
    measure_add("describe", 0, std::nullopt);
    for (const std::string op : {"sum", "describe"}) measure_add(op, 1024, std::nullopt);
    for (const std::string op : {"sum", "var"}) measure(op, large, 1, 60, std::nullopt);
  }

 private:
  static constexpr size_t large = size_t{64} << 20;
  static constexpr size_t small = size_t{64} << 10;

  void generate(int binades) {
    if (binades_ == binades) return;
    binades_ = binades;
    std::mt19937_64 random(binades);
    std::normal_distribution<T> normal;
    for (size_t i = 0; i < large; ++i)
      values_.get()[i] = std::ldexp(normal(random), static_cast<int>(random() % binades) - binades / 2);
  }

  void measure(const std::string& op, size_t size, int threads, int binades, std::optional<double> target) {
    const std::string name = std::string(name_of(gf::dtype_of<T>)) + " " + op +
                             (size == large ? ", 64 Mi" : ", 64 Ki") + (threads == 1 ? ", 1 thread" : ", 2 threads") +
                             (binades > 1 ? ", 60 binades" : "");
    if (!out_.wants("cpu", name)) return;
    generate(binades);
    const gf::dynamic::array values{gf::dtype_of<T>, values_.get(), static_cast<int64_t>(size)};
    results got{};
    const auto requests = requests_for(op, values.type, got.data());
    volatile T sink = 0;
    const auto [ours, plain] = time_both(
        size == large ? 1 : 200, [&] { gf::dynamic::reduce(gf::cpu{threads}, values, requests); },
        [&] { sink = sink + plain_sum(values_.get(), size); });

    // Checked by another route: a mask that keeps everything, which regroups the values.
    const std::vector<uint8_t> mask(size, 1);
    results expected{};
    gf::dynamic::reduce(gf::cpu{}, gf::dynamic::array{values.type, values.data, values.size, nullptr, {mask.data()}},
                        requests_for(op, values.type, expected.data()));
    require_right(got == expected, name);
    out_.add({"cpu", name, ours, "read and add", plain, target, static_cast<double>(size * sizeof(T))});
  }

  void measure_add(const std::string& op, int64_t width, std::optional<double> target) {
    constexpr gf::dtype type = gf::dtype_of<T>;
    const std::string name = std::string("add 64 Mi on one CPU thread, ") + name_of(type) + " " + op +
                             (width > 0 ? ", " + std::to_string(width) + " columns" : "");
    if (!out_.wants("stream", name)) return;
    generate(1);
    const int64_t groups = std::max<int64_t>(width, 1);
    gf::dynamic::groups chunk{
        {type, values_.get(), large}, gf::detail::row_major({static_cast<int64_t>(large) / groups, groups}), {}};
    gf::dynamic::accumulator totals({operations_of(op), type, width > 0});
    volatile T sink = 0;
    const auto add = [&] {
      totals.reset();
      totals.add(gf::cpu{1}, chunk);
    };
    const auto [ours, plain] = time_both(1, add, [&] { sink = sink + plain_sum(values_.get(), large); });

    std::vector<results> got(groups);
    std::vector<results> expected(groups);
    const auto into = [&](std::vector<results>& to) {
      auto requests = requests_for(op, type, to[0].data());
      for (gf::dynamic::request& each : requests) each.to.stride = sizeof(results);
      return requests;
    };
    chunk.by = {.kind = gf::grouped_by::axes, .axes = 1};
    reduce(gf::cpu{}, totals, into(got));
    reduce(gf::cpu{}, chunk, into(expected));
    require_right(got == expected, name);
    out_.add({"stream", name, ours, "read and add", plain, target, static_cast<double>(large * sizeof(T))});
  }

  static std::vector<axes_of> shapes() {
    constexpr auto size = static_cast<int64_t>(large);
    std::vector<axes_of> all;
    for (const int64_t length : {2, 4, 10, 50, 768, 8192}) all.push_back({{size / length, length}, {1}});
    for (const int64_t width : {3, 100, 8192, 1 << 22}) all.push_back({{size / width, width}, {0}});
    all.push_back({{64, 256, 56, 56}, {0, 2, 3}});
    return all;
  }

  void measure_axes(const std::string& op, const axes_of& what) {
    const std::string name = std::string(name_of(gf::dtype_of<T>)) + " " + op + ", " + what.name();
    if (!out_.wants("cpu", name)) return;
    generate(1);
    gf::dynamic::groups all = what.in(gf::dtype_of<T>, values_.get());
    std::vector<uint64_t> got(what.groups());
    volatile T sink = 0;
    const auto [ours, plain] = time_both(
        1, [&] { gf::dynamic::reduce(gf::cpu{1}, all, requests_for(op, all.values.type, got.data())); },
        [&] { sink = sink + plain_sum(values_.get(), all.values.size / 64 * 64); }, 5);

    // Checked by another route, as above.
    const uint8_t keep = 1;
    all.values.select = {&keep, true};
    std::vector<uint64_t> expected(got.size());
    gf::dynamic::reduce(gf::cpu{}, all, requests_for(op, all.values.type, expected.data()));
    require_right(got == expected, name);
    const double slack = all.values.size / what.groups() < 16 ? 4 : op == "sum" ? 2 : 3;
    out_.add({"cpu", name, ours, "read and add", plain, op == "argmax" ? std::nullopt : std::optional(1 / slack),
              static_cast<double>(all.values.size * sizeof(T))});
  }

  const report& out_;
  std::unique_ptr<T, decltype(&std::free)> values_{static_cast<T*>(std::aligned_alloc(64, large * sizeof(T))),
                                                   std::free};
  int binades_ = 0;
};

}  // namespace

void run_cpu(const report& out) {
  cpu_rows<float>(out).run();
  cpu_rows<double>(out).run();
}

}  // namespace bench
