#include "gpu_data.cuh"
#include "gpu_timing.cuh"
#include "gridfold/exact/round.hpp"

namespace bench {
namespace {

using namespace gridfold;
using namespace gridfold::detail;

/// SplitMix64's output for a counter.
__device__ uint64_t scramble(uint64_t counter) {
  uint64_t z = (counter + 1) * 0x9e3779b97f4a7c15;
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
  z = (z ^ z >> 27) * 0x94d049bb133111eb;
  return z ^ z >> 31;
}

__device__ uint64_t float_at(float_format format, pattern kind, size_t i, size_t size) {
  const uint64_t random = scramble(i);
  double value = normcdfinv((static_cast<double>(random >> 11) + 0.5) * 0x1p-53);
  switch (kind) {
    case pattern::normal: break;
    case pattern::near_one: value = exp2(value * 0x1p-12); break;
    case pattern::wide: value = ldexp(value, static_cast<int>(random % 60) - 45); break;
    case pattern::cancelling:
      return scramble(i % (size / 2)) % format.infinity() | ((i < size / 2) == (i % 2 == 0) ? format.sign_bit() : 0);
    case pattern::sorted: value = normcdfinv((static_cast<double>(i) + 0.5) / static_cast<double>(size)); break;
    case pattern::all_nan: return format.quiet_nan();
    case pattern::some_nan: value = random % 100 == 0 ? NAN : value; break;
    case pattern::undecided: {
      const uint64_t pair = scramble(i / 8 * 4 + i % 4);
      const int exponents[] = {100, 30, -30, -100};
      value = ldexp(1 + static_cast<double>(pair >> 12) * 0x1p-52, exponents[i % 4] + static_cast<int>(pair % 8)) *
              (i % 8 < 4 ? 1 : -1);
      break;
    }
    case pattern::offset: value += 1e4; break;
  }
  return convert(format, format_of<double>(), to_bits(value));
}

__device__ uint64_t integer_at(dtype type, pattern kind, size_t i) {
  const uint64_t random = scramble(i);
  if (kind == pattern::near_one) return is_signed_integer(type) && random % 2 == 0 ? ~uint64_t{0} : 1;
  return type == dtype::boolean ? random % 2 : random % 200 - (is_signed_integer(type) ? 100 : 0);
}

template <class Bits>
__global__ void fill(Bits* to, size_t size, dtype type, pattern kind) {
  for (size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x; i < size; i += size_t{gridDim.x} * blockDim.x) {
    to[i] = static_cast<Bits>(is_float(type) ? float_at(format_of(type), kind, i, size) : integer_at(type, kind, i));
  }
}

}  // namespace

std::string name_of(pattern kind) {
  const char* const names[] = {"normal",  "near 1", "60 binades", "cancelling", "sorted",
                               "all NaN", "1% NaN", "undecided",  "offset"};
  return names[static_cast<int>(kind)];
}

gpu_data::gpu_data() {
  must(cudaMalloc(&device_, capacity));
  must(cudaMallocHost(&host_, capacity));
}

gpu_data::~gpu_data() {
  cudaFree(device_);
  cudaFreeHost(host_);
}

void gpu_data::hold(dtype type, pattern kind, size_t bytes) {
  const contents wanted{type, kind, std::max(bytes, usual_bytes)};
  if (held_ == wanted) return;
  held_ = wanted;
  visit(type, [&]<class T>(std::type_identity<T>) {
    fill<<<4096, 256>>>(reinterpret_cast<bits_of<T>*>(device_), wanted.bytes / sizeof(T), type, kind);
  });
  must(cudaMemcpy(host_, device_, wanted.bytes, cudaMemcpyDeviceToHost));
}

}  // namespace bench
