// The GPU rows of the group "whole". Every result is checked against the CPU back end.
#include <cmath>

#include "gpu_data.cuh"
#include "gpu_timing.cuh"
#include "gridfold/gridfold.cuh"
#include "peers.cuh"
#include "questions.hpp"

namespace bench {
namespace {

namespace gf = gridfold;
using gf::dtype;
using target = std::optional<double>;

constexpr size_t kib = 1024;
constexpr size_t mib = 1024 * kib;
constexpr size_t gib = 1024 * mib;
constexpr dtype floats[] = {dtype::float16, dtype::bfloat16, dtype::float32, dtype::float64};

/// x -> a x + b, twice over. Composing these is associative but not commutative.
struct affine_pair {
  uint32_t a[2];
  uint32_t b[2];

  bool operator==(const affine_pair&) const = default;
};

struct compose {
  __host__ __device__ affine_pair operator()(const affine_pair& f, const affine_pair& g) const {
    return {{f.a[0] * g.a[0], f.a[1] * g.a[1]}, {f.b[0] * g.a[0] + g.b[0], f.b[1] * g.a[1] + g.b[1]}};
  }
};

struct workload {
  std::string op;
  dtype type;
  size_t bytes;  ///< In all: dot has half in each array.
  pattern kind = pattern::normal;
  bool masked = false;
  int skew = 0;  ///< Elements by which the array, for dot the second, is off alignment.

  std::string name() const {
    return std::string(name_of(type)) + " " + op + ", " + size_name(bytes) +
           (kind == pattern::normal || kind == pattern::near_one ? "" : ", " + bench::name_of(kind)) +
           (masked ? ", masked" : "") + (skew != 0 ? ", unaligned" : "");
  }

  int64_t size() const { return static_cast<int64_t>(bytes / size_of(type) / (op == "dot" ? 2 : 1)) - skew; }
  double bytes_read() const { return static_cast<double>(bytes + (masked ? size() : 0)); }

  /// The mask is the bytes that follow the array.
  gf::dynamic::array in(const char* memory) const {
    const size_t off = static_cast<size_t>(skew) * size_of(type);
    const gf::selection select{masked ? reinterpret_cast<const uint8_t*>(memory + bytes) : nullptr, false,
                               kind == pattern::some_nan};
    if (op == "dot") return {type, memory, size(), memory + bytes / 2 + off, select};
    return {type, memory + off, size(), nullptr, select};
  }
};

class gpu_rows {
 public:
  explicit gpu_rows(const report& out) : out_(out) {
    must(cudaMalloc(&results_, sizeof(results)));
    must(cudaMalloc(&peer_result_, 16));
    must(cudaMalloc(&scratch_, gf::scratch_bytes));
    must(cudaMemset(scratch_, 0, gf::scratch_bytes));
    must(cudaMallocHost(&status_, sizeof(gf::status)));
    *status_ = {};
    const workload yardstick{"sum", dtype::float32, gib};
    data_.hold(yardstick.type, yardstick.kind, gib);
    floor_us_per_byte_ = stream_us(stream_, 10, cub_sum(yardstick)) / gib;
    out_.note(gf::find_gpus().gpus.front().name + ", CCCL " + std::to_string(peers::cccl_version()) +
              "; the floor is " + std::to_string(1e-3 / floor_us_per_byte_) + " GB/s; scratch is " +
              size_name(gf::scratch_bytes) + " a stream");
  }

  void every_operation() {
    for (int code = 0; code < static_cast<int>(dtype::other); ++code) {
      const auto type = static_cast<dtype>(code);
      for (const size_t bytes : {256 * mib, gib}) {
        for (const char* op : {"sum", "mean", "min", "max", "argmin", "argmax", "any", "all", "count_nonzero"}) {
          beside_floor({op, type, bytes}, 0.95);
        }
        for (const char* op : {"var", "std", "norm", "dot", "describe"}) beside_floor({op, type, bytes}, 0.85);
        beside_floor({"logsumexp", type, bytes}, 0.45);
      }
      for (const size_t bytes : {256 * mib, gib}) beside_floor({"prod", type, bytes, pattern::near_one}, 0.85);
    }
  }

  void hard_data() {
    for (const dtype type : floats) {
      for (const pattern kind : {pattern::cancelling, pattern::sorted, pattern::all_nan, pattern::some_nan,
                                 pattern::wide, pattern::offset}) {
        beside_floor({"sum", type, gib, kind}, 0.7);
        for (const char* op : {"argmax", "var", "dot", "describe", "logsumexp"})
          beside_floor({op, type, gib, kind}, 0.2);
      }
    }
    for (const dtype type : {dtype::int8, dtype::bfloat16, dtype::float32}) {
      for (const char* op : {"sum", "describe"}) beside_floor({op, type, 512 * mib, pattern::normal, true}, {});
      for (const char* op : {"sum", "dot"}) beside_floor({op, type, gib, pattern::normal, false, 1}, {});
    }
  }

  void folds() {
    const affine_pair identity{{1, 1}, {0, 0}};
    for (const size_t bytes : {256 * mib, gib}) {
      const std::string name = "ordered fold of 16-byte structs, " + size_name(bytes);
      if (!out_.wants("whole", name)) continue;
      // Odd words, so that no map forgets those before it.
      data_.hold(dtype::int32, pattern::near_one, bytes);
      const auto values = [&](const char* memory) {
        const auto* first = reinterpret_cast<const affine_pair*>(memory);
        return std::span(first, bytes / sizeof(affine_pair));
      };
      auto* result = reinterpret_cast<affine_pair*>(results_);
      const double time = stream_us(stream_, 10, [&] {
        gf::reduce_into(gf::gpu{stream_}, values(data_.device()), gf::fold(compose{}, identity), result);
      });
      affine_pair got{};
      must(cudaMemcpy(&got, result, sizeof got, cudaMemcpyDeviceToHost));
      require_right(got == gf::reduce(gf::cpu{}, values(data_.host()), gf::fold(compose{}, identity)), name);
      const auto read = static_cast<double>(bytes);
      out_.add({"whole", name, time, "floor", floor_us_per_byte_ * read, 0.9, read});
    }
  }

  void small_sums() {
    for (const dtype type : {dtype::float32, dtype::float64}) {
      for (const size_t bytes : {64 * kib, 256 * kib, mib, 4 * mib}) {
        const workload work{"sum", type, bytes};
        const auto streamed = [&](const gpu_work& call) { return stream_us(stream_, 200, call); };
        const auto replayed = [&](const gpu_work& call) { return graph_us(stream_, 100, call); };
        const gpu_work reproducible = [&] {
          peers_.cub_reproducible_sum(type, data_.device(), work.size(), peer_result_);
        };
        beside_peer(work, "stream", nullptr, streamed, "CUB", cub_sum(work), 2);
        beside_peer(work, "graph", scratch_, replayed, "CUB", cub_sum(work), 0.8);
        beside_peer(work, "graph", scratch_, replayed, "CUB gpu_to_gpu", reproducible, 2);
        beside_peer(work, "graph, library's scratch", nullptr, replayed, "CUB", cub_sum(work), {});
        blocking(work);
      }
    }
  }

  /// For the plot of bandwidth against size, and the other types where CUB is the usual choice.
  void every_size() {
    const auto replayed = [&](size_t bytes) {
      return [this, bytes](const gpu_work& call) { return graph_us(stream_, bytes < 256 * mib ? 100 : 5, call); };
    };
    for (size_t bytes = 4 * kib; bytes <= 4 * gib; bytes *= 4) {
      const workload work{"sum", dtype::float32, bytes};
      const gpu_work reproducible = [&] {
        peers_.cub_reproducible_sum(work.type, data_.device(), work.size(), peer_result_);
      };
      beside_peer(work, "by size", scratch_, replayed(bytes), "CUB", cub_sum(work), {});
      beside_peer(work, "by size", scratch_, replayed(bytes), "CUB gpu_to_gpu", reproducible, {});
      beside_peer({"describe", work.type, bytes}, "by size", scratch_, replayed(bytes), "CUB", cub_sum(work), {});
    }
    for (const size_t bytes : {mib, gib}) {
      const workload work{"argmax", dtype::float32, bytes};
      const gpu_work argmax = [&] {
        peers_.cub_argmax(reinterpret_cast<float*>(data_.device()), work.size(), reinterpret_cast<float*>(peer_result_),
                          peer_result_ + 1);
      };
      beside_peer(work, "graph", scratch_, replayed(bytes), "CUB", argmax, {});
    }
    for (const dtype type : {dtype::float64, dtype::bfloat16, dtype::int8}) {
      const workload work{"sum", type, gib};
      beside_peer(work, "graph", scratch_, replayed(gib), "CUB", cub_sum(work), {});
    }
  }

 private:
  using timer = std::function<double(const gpu_work&)>;

  gpu_work cub_sum(const workload& work) {
    return [this, type = work.type, size = work.size()] { peers_.cub_sum(type, data_.device(), size, peer_result_); };
  }

  double time_and_check(const workload& work, void* scratch, const timer& time) {
    data_.hold(work.type, work.kind, work.bytes);
    must(cudaMemset(results_, 0, sizeof(results)));
    const gf::dynamic::array values = work.in(data_.device());
    const auto requests = requests_for(work.op, work.type, results_);
    const double took = time([&] {
      gf::dynamic::reduce_into(gf::gpu{stream_, scratch}, values, requests, is_float(work.type) ? nullptr : status_);
    });
    results got{};
    must(cudaMemcpy(got.data(), results_, sizeof got, cudaMemcpyDeviceToHost));
    status_->check();
    check(work, got);
    return took;
  }

  void check(const workload& work, const results& got) const {
    results expected{};
    gf::dynamic::reduce(gf::cpu{}, work.in(data_.host()), requests_for(work.op, work.type, expected.data()));
    // A product of floats is only repeatable, so its last bits may differ between executors.
    const uint64_t slack = work.op != "prod" || !is_float(work.type) ? 0 : work.type == dtype::float64 ? 1 << 20 : 1;
    require_right(got == expected || (slack > 0 && got[0] - expected[0] + slack <= 2 * slack), work.name());
  }

  void beside_floor(const workload& work, target goal) {
    if (!out_.wants("whole", work.name())) return;
    const double time =
        time_and_check(work, nullptr, [&](const gpu_work& call) { return stream_us(stream_, 8, call); });
    out_.add({"whole", work.name(), time, "floor", floor_us_per_byte_ * work.bytes_read(), goal, work.bytes_read()});
  }

  void beside_peer(const workload& work, const std::string& how, void* scratch, const timer& time,
                   const std::string& peer, const gpu_work& theirs, target goal) {
    const std::string name = work.name() + ", " + how;
    if (!out_.wants("whole", name)) return;
    const double ours = time_and_check(work, scratch, time);
    out_.add({"whole", name, ours, peer, time(theirs), goal, work.bytes_read()});
  }

  void blocking(const workload& work) {
    const std::string name = work.name() + ", blocking";
    if (!out_.wants("whole", name)) return;
    data_.hold(work.type, work.kind, work.bytes);
    results got{};
    const auto requests = requests_for(work.op, work.type, got.data());
    const gf::dynamic::array values = work.in(data_.device());
    const double ours = wall_us(500, [&] { gf::dynamic::reduce(gf::gpu{stream_}, values, requests); });
    check(work, got);
    const double theirs = wall_us(500, [&] { peers_.thrust_sum(work.type, data_.device(), work.size()); });
    out_.add({"whole", name, ours, "thrust::reduce", theirs, 2.5, work.bytes_read()});
  }

  const report& out_;
  cudaStream_t stream_ = new_stream();
  peers peers_{stream_};
  gpu_data data_;
  uint64_t* results_ = nullptr;
  int64_t* peer_result_ = nullptr;
  void* scratch_ = nullptr;
  gf::status* status_ = nullptr;
  double floor_us_per_byte_ = 0;
};

}  // namespace

void run_gpu(const report& out) {
  gpu_rows rows(out);
  rows.small_sums();
  rows.every_size();
  rows.every_operation();
  rows.folds();
  rows.hard_data();
}

}  // namespace bench
