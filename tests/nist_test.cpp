// NIST's Statistical Reference Datasets for univariate statistics, https://www.itl.nist.gov/div898/strd/univ/.
// They are not part of the project: GRIDFOLD_NIST_DIR names a folder that holds the nine .dat files.
#include <bit>
#include <filesystem>
#include <fstream>

#include "support/contract.hpp"

namespace support {
namespace {

/// The exact value of a plain decimal.
mpq_class parse_decimal(std::string text) {
  const size_t point = text.find('.');
  std::string denominator = "1";
  if (point != std::string::npos) denominator.append(text.erase(point, 1).size() - point, '0');
  return mpq_class(mpz_class(text, 10)) / mpz_class(denominator);
}

struct data_set {
  double certified_mean = 0;
  double certified_deviation = 0;
  std::vector<mpq_class> values;
};

data_set read(const std::filesystem::path& path) {
  std::ifstream file(path);
  data_set set;
  std::string line;
  for (int number = 1; number <= 60 && std::getline(file, line); ++number) {
    if (number == 41) set.certified_mean = std::stod(line.substr(line.find(':') + 1));
    if (number == 42) set.certified_deviation = std::stod(line.substr(line.find(':') + 1));
  }
  while (file >> line) set.values.push_back(parse_decimal(line));
  return set;
}

TEST_P(contract, nist_reference_data) {
  const char* folder = std::getenv("GRIDFOLD_NIST_DIR");
  if (folder == nullptr) GTEST_SKIP() << "GRIDFOLD_NIST_DIR is not set";
  for (const std::string name :
       {"PiDigits", "Lottery", "Lew", "Mavro", "Michelso", "NumAcc1", "NumAcc2", "NumAcc3", "NumAcc4"}) {
    const data_set set = read(std::filesystem::path(folder) / (name + ".dat"));
    ASSERT_GE(set.values.size(), 3) << name;
    for (const std::string type : {"float32", "float64"}) {
      SCOPED_TRACE(testing::Message() << name << " as " << type);
      oracle::problem given{oracle::type_named(type), {}};
      for (const mpq_class& value : set.values) given.x.push_back(oracle::nearest(given.type, value));
      const placed_problem placed(GetParam(), given);
      const oracle::solution truth(given);
      for (const char* op : {"sum", "mean", "var", "std"})
        EXPECT_EQ(placed.ask(op, type, 1), truth.exact(op, given.type, 1)) << op;
      if (type == "float32") continue;

      // The certified values are those of the decimals. Rounding those to doubles moves NumAcc4's deviation by 5.6e-9.
      EXPECT_NEAR(std::bit_cast<double>(placed.ask("mean", type).value_or(0)) / set.certified_mean, 1, 1e-14);
      EXPECT_NEAR(std::bit_cast<double>(placed.ask("std", type, 1).value_or(0)) / set.certified_deviation, 1, 1e-8);
    }
  }
}

}  // namespace
}  // namespace support
