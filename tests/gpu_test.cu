// The GPU executor: templates, and CUDA's and CCCL's own types.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <gmock/gmock.h>
#include <thrust/device_vector.h>
#include <thrust/host_vector.h>

#include <cuda/std/mdspan>

#include "gridfold/gridfold.cuh"
#include "template_tests.hpp"

namespace template_tests {

INSTANTIATE_TYPED_TEST_SUITE_P(gpu, templates, gf::gpu);

namespace {

using support::on_gpu;
using testing::HasSubstr;
using testing::ThrowsMessage;

struct one_half {
  __host__ __device__ double operator()(int64_t /*index*/) const { return 0.5; }
};

TEST(gpu, takes_thrust_containers_and_iterators) {
  REQUIRE_GPU();
  const thrust::device_vector<float> values(std::vector{1e20F, 1.F, -1e20F, 2.F});
  thrust::device_vector<float> result(1);
  EXPECT_EQ(gf::reduce(gf::gpu{}, gf::range(values.begin(), values.end() - 1), gf::sum{}), 1);
  gf::reduce_into(gf::gpu{}, values, gf::fold(cuda::maximum<>{}, -INFINITY), result.data());
  EXPECT_EQ(result[0], 1e20F);
  EXPECT_EQ(gf::reduce(gf::gpu{}, gf::range(values.rbegin(), values.rend()), gf::argmax{}), 3);

  const thrust::host_vector<float> pageable(values);
  EXPECT_THROW(gf::reduce(gf::gpu{}, gf::range(pageable.begin(), pageable.end()), gf::sum{}), std::invalid_argument);
}

// nvcc wants an extended lambda's function to be public, which a test's body is not.
double with_lambdas(std::span<const int> values) {
  const auto halves = gf::map(values, [] __host__ __device__(int value) { return value * 0.5; });
  return gf::reduce(gf::gpu{}, halves, gf::fold([] __device__(double a, double b) { return a * b; }, 1.0));
}

TEST(gpu, takes_lambdas) {
  REQUIRE_GPU();
  const auto values = on_gpu(std::vector{1, 3, 8});
  EXPECT_EQ(with_lambdas({values.data(), values.size()}), 3);
}

TEST(gpu, an_iterator_may_be_longer_than_any_memory) {
  REQUIRE_GPU();
  for (const int64_t size : {int64_t{INT32_MAX}, 2 * int64_t{INT32_MAX}, (int64_t{1} << 37) + 1}) {
    const auto [sum, mean] = gf::reduce(gf::gpu{}, gf::map(gf::range(counter{0}, counter{size}), one_half{}),
                                        gf::fuse(gf::sum{}, gf::mean{}));
    EXPECT_EQ(sum, static_cast<double>(size) / 2);
    EXPECT_EQ(mean, 0.5);
  }
}

TEST(gpu, takes_cudas_half_types) {
  REQUIRE_GPU();
  EXPECT_EQ(static_cast<float>(gf::reduce(gf::gpu{}, on_gpu(std::vector(70001, __half(1.5F))), gf::mean{})), 1.5F);
  EXPECT_EQ(static_cast<float>(gf::reduce(gf::gpu{}, on_gpu(std::vector(1001, __nv_bfloat16(0.75F))), gf::sum{})), 752);
}

TEST(gpu, takes_an_mdspan_of_any_layout) {
  const std::vector<float> values{1, 2, 9, 4, 5, 6};
  using shape = cuda::std::dextents<int, 2>;
  const cuda::std::mdspan<const float, shape> rows(values.data(), 2, 3);
  const cuda::std::mdspan<const float, shape, cuda::std::layout_left> columns(values.data(), 2, 3);
  EXPECT_EQ(gf::reduce(gf::cpu{}, rows, gf::argmax{}), 2);
  EXPECT_EQ(gf::reduce(gf::cpu{}, columns, gf::argmax{}), 1);
  EXPECT_THAT(gf::reduce(gf::cpu{}, gf::over_axes(gf::skip_nan(columns), {1}), gf::sum{}),
              testing::ElementsAre(15, 12));
  EXPECT_THAT(gf::reduce(gf::cpu{}, gf::each(std::vector{rows}), gf::sum{}), testing::ElementsAre(27));

  REQUIRE_GPU();
  const auto device = on_gpu(values);
  const cuda::std::mdspan<const float, shape, cuda::std::layout_left> on_device(device.data(), 2, 3);
  EXPECT_EQ(gf::reduce(gf::gpu{}, on_device, gf::argmax{}), 1);
  EXPECT_EQ(gf::reduce(gf::multi_pass{}, gf::view(device, {2, 3}), gf::argmax{}), 2);
  EXPECT_THAT([&] { gf::reduce(gf::multi_pass{}, on_device, gf::argmax{}); },
              ThrowsMessage<std::invalid_argument>(HasSubstr("row-major")));
}

TEST(gpu, memory_on_the_wrong_side_is_refused_and_the_next_call_works) {
  REQUIRE_GPU();
  const auto device = on_gpu(std::vector<int64_t>{1, 2});
  const std::vector<uint8_t> host_mask{1, 0};
  double host_result = 0;
  const auto refused = [](const char* cause) { return ThrowsMessage<std::invalid_argument>(HasSubstr(cause)); };
  EXPECT_THAT([&] { gf::reduce(gf::cpu{}, device, gf::sum{}); }, refused("GPU memory for the values"));
  EXPECT_THAT([&] { gf::reduce(gf::gpu{}, gf::where(device, host_mask), gf::sum{}); },
              refused("pageable host memory for the mask"));
  EXPECT_THAT([&] { gf::reduce_into(gf::gpu{}, device, gf::sum{}, &host_result); },
              refused("pageable host memory for the output"));
  EXPECT_THAT([&] { gf::reduce_into(gf::gpu{}, device, gf::sum{}, device.data()); }, refused("needs a gf::status*"));
  EXPECT_EQ(gf::reduce(gf::gpu{}, device, gf::sum{}), 3);
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
}

TEST(gpu, managed_and_pinned_memory_serve_both_executors) {
  REQUIRE_GPU();
  int64_t* managed = nullptr;
  int64_t* pinned = nullptr;
  ASSERT_EQ(cudaMallocManaged(&managed, 16), cudaSuccess);
  ASSERT_EQ(cudaMallocHost(&pinned, 16), cudaSuccess);
  for (int64_t* values : {managed, pinned}) {
    values[0] = values[1] = 21;
    EXPECT_EQ(gf::reduce(gf::gpu{}, gf::range(values, values + 2), gf::sum{}), 42);
    ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
    EXPECT_EQ(gf::reduce(gf::cpu{}, gf::range(values, values + 2), gf::sum{}), 42);
  }
  cudaFree(managed);
  cudaFreeHost(pinned);
}

}  // namespace
}  // namespace template_tests
