#include "support/contract.hpp"

#include <map>
#include <random>

namespace support {

namespace gf = gridfold;
using oracle::number_type;
using oracle::type_named;
using question = placed_problem::question;

gf::operation operation_named(const std::string& name) {
  using enum gf::operation;
  static const std::map<std::string, gf::operation> operations = {{"count", count},
                                                                  {"nans", nans},
                                                                  {"infs", infs},
                                                                  {"sum", sum},
                                                                  {"mean", mean},
                                                                  {"var", var},
                                                                  {"std", stddev},
                                                                  {"norm", norm},
                                                                  {"dot", dot},
                                                                  {"min", min},
                                                                  {"max", max},
                                                                  {"argmin", argmin},
                                                                  {"argmax", argmax},
                                                                  {"prod", prod},
                                                                  {"any", any},
                                                                  {"all", all},
                                                                  {"count_nonzero", count_nonzero},
                                                                  {"logsumexp", logsumexp}};
  return operations.at(name);
}

std::vector<char> narrowed(const std::vector<uint64_t>& values, size_t bytes) {
  std::vector<char> result(values.size() * bytes);
  for (size_t i = 0; i < values.size(); ++i) std::memcpy(&result[i * bytes], &values[i], bytes);
  return result;
}

std::vector<question> questions_for(const oracle::problem& given, std::mt19937_64& random) {
  const number_type& type = given.type;
  const auto& all = oracle::all_types();
  const auto usually = [&](const number_type& usual, const number_type& other) {
    return random() % 2 == 0 ? usual : other;
  };
  const auto any_float = [&] { return all[random() % 4]; };
  const auto any_integer = [&] { return all[5 + random() % 8]; };
  const auto any_number = [&] { return type.is_float() || random() % 2 == 0 ? any_float() : any_integer(); };
  const auto real = [&] { return usually(type.is_float() ? type : type_named("float64"), any_float()); };
  const number_type& total = type.is_float() ? type : type_named(type.is_signed || type.is_bool() ? "int64" : "uint64");
  const number_type& index = type_named("int64");
  const double corrections[] = {0, 0, 1, 1, 1.5, -2, static_cast<double>(given.x.size())};

  if (!given.y.empty()) return {{"dot", total}, {"dot", any_number()}, {"dot", type_named("float64")}};
  return {{"count", index},
          {"nans", index},
          {"infs", index},
          {"sum", usually(total, any_number())},
          {"mean", real()},
          {"var", real(), corrections[random() % 7]},
          {"std", real(), corrections[random() % 7]},
          {"norm", real()},
          {"min", usually(type, any_number())},
          {"max", usually(type, any_number())},
          {"argmin", index},
          {"argmax", index},
          {"prod", usually(total, type.is_float() ? any_float() : any_integer())},
          {"any", type_named("bool")},
          {"all", type_named("bool")},
          {"count_nonzero", index},
          {"logsumexp", real()}};
}

backend best_cpu() {
  return {"cpu", false, [](const auto& values, auto requests) {
            gf::use_cpu_target(gf::cpu_targets().front());
            gf::dynamic::reduce(gf::cpu{}, values, requests);
          }};
}

gf::dtype dtype_of(const number_type& type) {
  auto found = gf::dtype::boolean;
  while (gf::name_of(found) != type.name) found = static_cast<gf::dtype>(static_cast<int>(found) + 1);
  return found;
}

placed_problem::placed_problem(backend where, const oracle::problem& given, int skew) : backend_(std::move(where)) {
  const auto place = [&](const void* from, size_t bytes, size_t offset) {
    return memory_.emplace_back(copy_to(backend_.on_gpu, from, bytes, offset)).get();
  };
  const size_t width = given.type.bits / 8;
  const size_t size = given.x.size();
  array_.type = dtype_of(given.type);
  array_.size = std::ssize(given.x);
  array_.data = place(narrowed(given.x, width).data(), size * width, skew * width);
  if (!given.y.empty()) array_.second = place(narrowed(given.y, width).data(), size * width, 2 * width * skew);
  if (!given.mask.empty()) array_.select.mask = static_cast<uint8_t*>(place(given.mask.data(), size, skew / 2));
  array_.select.skip_nan = given.skip_nan;
}

std::optional<std::vector<uint64_t>> placed_problem::ask(const std::vector<question>& questions) const {
  constexpr uint64_t poison = 0xa5a5a5a5a5a5a5a5;
  std::vector<uint64_t> results(questions.size(), poison);
  std::vector<gf::dynamic::request> requests;
  for (size_t i = 0; i < questions.size(); ++i) {
    const question& q = questions[i];
    requests.push_back({operation_named(q.op), {&results[i], dtype_of(q.to), true}, q.correction});
  }
  try {
    backend_.reduce(array_, requests);
  } catch (const std::overflow_error&) {
    return std::nullopt;
  }
  // A write beyond a result's own bytes would show as a wrong answer.
  for (size_t i = 0; i < questions.size(); ++i) results[i] ^= poison & ~questions[i].to.all_bits();
  return results;
}

oracle::answer placed_problem::ask(const std::string& op, const std::string& to, double correction) const {
  const auto results = ask({{op, type_named(to), correction}});
  return results ? oracle::answer(results->front()) : std::nullopt;
}

void check_against_oracle(const backend& where, const oracle::problem& given, int skew, uint64_t seed) {
  std::mt19937_64 random(seed);
  const oracle::solution truth(given);
  const placed_problem placed(where, given, skew);
  const size_t size = given.x.size();

  std::vector<question> together;
  std::vector<uint64_t> alone;
  for (const question& q : questions_for(given, random)) {
    SCOPED_TRACE(q.op + " to " + q.to.name + ", correction " + std::to_string(q.correction));
    const oracle::answer got = placed.ask(q.op, q.to.name, q.correction);
    if (q.op == "logsumexp") {
      ASSERT_EQ(got, placed_problem(best_cpu(), given).ask(q.op, q.to.name));
      if (size <= 5000) {  // MPFR's exponentials are slow.
        ASSERT_LE(truth.logsumexp_error(q.to, got.value_or(0)), 4) << std::hex << got.value_or(0);
      }
    } else if (q.op == "prod" && given.type.is_float()) {
      const double allowed = 0.5 + std::ldexp(static_cast<double>(size), q.to.precision - 53);
      ASSERT_LE(truth.prod_error(q.to, got.value_or(0)), allowed) << std::hex << got.value_or(0);
    } else {
      ASSERT_EQ(got, truth.exact(q.op, q.to, q.correction));
    }
    if (got) {
      together.push_back(q);
      alone.push_back(*got);
    }
  }
  ASSERT_EQ(placed.ask(together), alone) << "fused";
}

std::vector<number_type> contract::types() {
  const auto& all = oracle::all_types();
  return {all.begin(), GetParam().floats_only ? all.begin() + 4 : all.end()};
}

}  // namespace support
