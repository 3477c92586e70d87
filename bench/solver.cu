// The rows of the group "kernel" for conjugate gradients, beside the same solver on cuBLAS and cuSPARSE calls.
#include <cublas_v2.h>
#include <cusparse.h>
#include <thrust/host_vector.h>

#include "conjugate_gradient.cuh"
#include "gpu_timing.cuh"

namespace bench {
namespace {

namespace gf = gridfold;
using vector = thrust::device_vector<double>;

constexpr int iterations = 200;

template <class Status>
void succeed(Status status) {
  if (status != Status{}) throw std::runtime_error("cuBLAS or cuSPARSE failed with status " + std::to_string(status));
}

struct scalars {
  double rr;
  double previous;
  double curvature;
  double alpha;
  double minus_alpha;
  double beta;
  double one;
};

__global__ void find_alpha(scalars* s) {
  s->alpha = s->rr / s->curvature;
  s->minus_alpha = -s->alpha;
  s->previous = s->rr;
}

__global__ void find_beta(scalars* s) {
  s->beta = s->rr / s->previous;
  s->one = 1;
}

/// At its best: the scalars stay on the device, it never waits to test for convergence, the matrix is preprocessed, and
/// one call updates the direction.
class library_solver {
 public:
  library_solver(const solver::poisson& problem, cudaStream_t stream)
      : a_(problem.view()), stream_(stream), x_(a_.n), r_(a_.n), p_(a_.n), ap_(a_.n) {
    succeed(cublasCreate(&blas_));
    succeed(cublasSetStream(blas_, stream));
    succeed(cublasSetWorkspace(blas_, blas_memory_.data().get(), blas_memory_.size()));
    succeed(cublasSetPointerMode(blas_, CUBLAS_POINTER_MODE_DEVICE));
    succeed(cusparseCreate(&sparse_));
    succeed(cusparseSetStream(sparse_, stream));
    succeed(cusparseCreateConstCsr(&matrix_, a_.n, a_.n, problem.nonzeros(), a_.row_starts, a_.columns, a_.entries,
                                   CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F));
    succeed(cusparseCreateDnVec(&from_, a_.n, p_.data().get(), CUDA_R_64F));
    succeed(cusparseCreateDnVec(&to_, a_.n, ap_.data().get(), CUDA_R_64F));
    size_t bytes = 0;
    multiply(cusparseSpMV_bufferSize, &bytes);
    sparse_memory_.resize(bytes);
    multiply(cusparseSpMV_preprocess, sparse_memory_.data().get());
  }

  ~library_solver() {
    cusparseDestroyDnVec(to_);
    cusparseDestroyDnVec(from_);
    cusparseDestroySpMat(matrix_);
    cusparseDestroy(sparse_);
    cublasDestroy(blas_);
  }

  library_solver(const library_solver&) = delete;
  library_solver& operator=(const library_solver&) = delete;

  void solve() {
    const int n = a_.n;
    scalars* s = scalars_.data().get();
    double* x = x_.data().get();
    double* r = r_.data().get();
    double* p = p_.data().get();
    double* ap = ap_.data().get();
    must(cudaMemsetAsync(x, 0, n * sizeof(double), stream_));
    succeed(cublasDcopy(blas_, n, a_.b, 1, r, 1));
    succeed(cublasDcopy(blas_, n, a_.b, 1, p, 1));
    succeed(cublasDdot(blas_, n, r, 1, r, 1, &s->rr));
    for (int i = 0; i < iterations; ++i) {
      multiply(cusparseSpMV, sparse_memory_.data().get());
      succeed(cublasDdot(blas_, n, p, 1, ap, 1, &s->curvature));
      find_alpha<<<1, 1, 0, stream_>>>(s);
      succeed(cublasDaxpy(blas_, n, &s->alpha, p, 1, x, 1));
      succeed(cublasDaxpy(blas_, n, &s->minus_alpha, ap, 1, r, 1));
      succeed(cublasDdot(blas_, n, r, 1, r, 1, &s->rr));
      find_beta<<<1, 1, 0, stream_>>>(s);
      succeed(cublasDgeam(blas_, CUBLAS_OP_N, CUBLAS_OP_N, n, 1, &s->beta, p, n, &s->one, r, n, p, n));
    }
  }

  const vector& x() const { return x_; }

 private:
  template <class Step, class Memory>
  void multiply(Step step, Memory memory) {
    const double one = 1;
    const double zero = 0;
    succeed(step(sparse_, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, matrix_, from_, &zero, to_, CUDA_R_64F,
                 CUSPARSE_SPMV_ALG_DEFAULT, memory));
  }

  solver::system a_;
  cudaStream_t stream_;
  vector x_, r_, p_, ap_;
  thrust::device_vector<scalars> scalars_{1};
  thrust::device_vector<char> blas_memory_ = thrust::device_vector<char>(size_t{32} << 20);
  thrust::device_vector<char> sparse_memory_;
  cublasHandle_t blas_ = nullptr;
  cusparseHandle_t sparse_ = nullptr;
  cusparseConstSpMatDescr_t matrix_ = nullptr;
  cusparseDnVecDescr_t from_ = nullptr;
  cusparseDnVecDescr_t to_ = nullptr;
};

/// The two round differently, so they agree only closely.
bool agree(const thrust::host_vector<double>& ours, const thrust::host_vector<double>& theirs) {
  double difference = 0;
  double size = 0;
  for (size_t i = 0; i < ours.size(); ++i) {
    difference += std::abs(ours[i] - theirs[i]);
    size += std::abs(theirs[i]);
  }
  return difference < 1e-8 * size;
}

}  // namespace

void run_solver(const report& out) {
  for (const auto& [width, height] : {std::pair{400, 250}, std::pair{1000, 1000}}) {
    const int n = width * height;
    const std::string name = "conjugate gradient iteration, " + std::to_string(n) + " unknowns";
    if (!out.wants("kernel", name)) continue;
    cudaStream_t stream = new_stream();
    const solver::poisson problem(width, height);
    vector x(n);
    vector work(3 * n);
    const gf::stream_local<gf::grid_scratch> scratch(stream);
    const gf::stream_local<solver::progress> done(stream);
    const double ours = stream_us(stream, 2, [&] {
      gf::launch_cooperative(solver::conjugate_gradient, {.threads = 1024, .stream = stream}, problem.view(),
                             x.data().get(), work.data().get(), iterations, 0, scratch.get(), done.get());
    });
    library_solver theirs(problem, stream);
    const double by_calls = stream_us(stream, 1, [&] { theirs.solve(); });
    const double by_graph = graph_us(stream, 1, [&] { theirs.solve(); });
    require_right(done.read().iterations == iterations && agree(x, theirs.x()), name);
    out.add({"kernel", name, ours / iterations, "cuBLAS, cuSPARSE", by_calls / iterations,
             n == 100'000 ? std::optional(2.0) : std::nullopt, 0});
    out.add({"kernel", name, ours / iterations, "those in a graph", by_graph / iterations, {}, 0});
  }
}

}  // namespace bench
