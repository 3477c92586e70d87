// all_reduce over NCCL. Link gridfold::nccl.
#pragma once

#include <nccl.h>

#include "gridfold/accumulator.hpp"

namespace gridfold {

class nccl_communicator final : public communicator {
 public:
  /// The communicator must be a blocking one, of the executor's GPU.
  nccl_communicator(ncclComm_t ranks, const gpu& on) : ranks_(ranks), on_(on) { check(ncclCommCount(ranks, &size_)); }

  int size() const override { return size_; }
  std::optional<gpu> executor() const override { return on_; }

  void sum(int64_t* words, int64_t count) override {
    check(ncclAllReduce(words, words, count, ncclUint64, ncclSum, ranks_, on_.stream));
  }

  void gather(const int64_t* mine, int64_t* all, int64_t count) override {
    check(ncclAllGather(mine, all, count, ncclInt64, ranks_, on_.stream));
  }

 private:
  static void check(ncclResult_t code) {
    if (code != ncclSuccess) throw gpu_error(std::string("gridfold: NCCL failed: ") + ncclGetErrorString(code));
  }

  ncclComm_t ranks_;
  gpu on_;
  int size_ = 0;
};

/// Every rank must call it, and its accumulator becomes the merge of all, in the stream's order. It must not be between
/// ncclGroupStart and ncclGroupEnd, which would put the collective after the kernels that read its result.
template <class Accumulator>
void all_reduce(Accumulator& totals, ncclComm_t ranks, const gpu& on) {
  nccl_communicator engine(ranks, on);
  totals.all_reduce(engine);
}

}  // namespace gridfold
