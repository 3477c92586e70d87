// Calls after memory has run out or a context has been destroyed, and the end of the process.
#include "gridfold/accumulator.hpp"
#include "stress/ballast.cuh"
#include "stress/menu.hpp"

namespace support {
namespace {

namespace gf = gridfold;

bool is_right(const menu_call& call) {
  std::vector<char> results(menu_call::room);
  call.make({}, results.data(), nullptr);
  return call.is_right(results.data());
}

void expect_all_right(const std::vector<menu_call>& menu) {
  for (const menu_call& call : menu) EXPECT_TRUE(is_right(call)) << call.name;
}

class recovery : public testing::Test {
 protected:
  void SetUp() override { REQUIRE_GPU(); }
};

TEST_F(recovery, running_out_of_memory_is_an_error_after_which_calls_work) {
  // In a new context nothing is loaded or allocated yet. Calls get further with each amount that is left.
  must(cudaDeviceReset());
  const std::vector<menu_call> menu = make_menu();
  int refused = 0;
  for (const int64_t left : {0, 8, 16, 48, 96}) {
    const ballast all_but(left << 20);
    for (const menu_call& call : menu) {
      try {
        EXPECT_TRUE(is_right(call)) << call.name;
      } catch (const gf::gpu_error& error) {
        EXPECT_NE(std::string(error.what()).find("out of memory"), std::string::npos) << error.what();
        ++refused;
      }
      EXPECT_EQ(cudaDeviceSynchronize(), cudaSuccess);
    }
  }
  EXPECT_GT(refused, 0);
  expect_all_right(menu);
}

/// A context that the program makes with the driver, current for a scope.
class own_context {
 public:
  own_context() { EXPECT_EQ(create_(&context_, 0, 0), CUDA_SUCCESS); }
  ~own_context() { EXPECT_EQ(destroy_(context_), CUDA_SUCCESS); }
  own_context(const own_context&) = delete;
  own_context& operator=(const own_context&) = delete;

 private:
  template <class Function>
  static Function* find(const char* name) {
    void* address = nullptr;
    must(cudaGetDriverEntryPointByVersion(name, &address, 11000, cudaEnableDefault));
    return reinterpret_cast<Function*>(address);
  }

  CUresult (*create_)(CUcontext*, unsigned, CUdevice) = find<CUresult(CUcontext*, unsigned, CUdevice)>("cuCtxCreate");
  CUresult (*destroy_)(CUcontext) = find<CUresult(CUcontext)>("cuCtxDestroy");
  CUcontext context_ = nullptr;
};

TEST_F(recovery, calls_work_after_the_program_has_destroyed_a_context) {
  for (int life = 0; life < 2; ++life) {
    const own_context context;
    expect_all_right(make_menu());
  }
  expect_all_right(make_menu());
  must(cudaDeviceReset());
  expect_all_right(make_menu());
}

TEST_F(recovery, an_accumulator_whose_context_is_gone_says_so_and_can_be_reset) {
  gf::accumulator<gf::sum, float> totals;
  const auto add = [&] {
    totals.add(gf::gpu{}, on_gpu(std::vector<float>{1, 2}));
    must(cudaDeviceSynchronize());
  };
  add();
  must(cudaDeviceReset());
  EXPECT_THROW(totals.result(), gf::gpu_error);
  EXPECT_THROW(add(), gf::gpu_error);
  totals.reset();
  add();
  EXPECT_EQ(totals.result(), 3);
}

[[noreturn]] void exit_with_work_in_flight() {
  static gf::accumulator<gf::describe, float> outlives_cuda;
  static const std::vector<menu_call> menu = make_menu();
  static const auto results = on_gpu(std::vector<char>(menu_call::room));
  static const auto faults = on_gpu(std::vector<gf::status>(1));
  static const auto values = on_gpu(std::vector<float>(1 << 20));
  for (const menu_call& call : menu) call.make({cudaStreamPerThread}, results.data(), faults.data());
  outlives_cuda.add(gf::gpu{cudaStreamPerThread}, values);
  std::exit(0);
}

TEST_F(recovery, exit_is_clean) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(exit_with_work_in_flight(), testing::ExitedWithCode(0), "^$");
}

}  // namespace
}  // namespace support
