// all_reduce over MPI. Link gridfold::mpi.
#pragma once

#include <mpi.h>

#include "gridfold/accumulator.hpp"

namespace gridfold {

class mpi_communicator final : public communicator {
 public:
  explicit mpi_communicator(MPI_Comm ranks) : ranks_(ranks) {
    int is_between_groups = 0;
    if (ranks == MPI_COMM_NULL) detail::refuse("all_reduce was given MPI_COMM_NULL");
    check(MPI_Comm_test_inter(ranks, &is_between_groups));
    if (is_between_groups != 0) detail::refuse("all_reduce takes no intercommunicator");
    check(MPI_Comm_size(ranks, &size_));
  }

  int size() const override { return size_; }

  void sum(int64_t* words, int64_t count) override {
    check(MPI_Allreduce(MPI_IN_PLACE, words, static_cast<int>(count), MPI_UINT64_T, MPI_SUM, ranks_));
  }

  void gather(const int64_t* mine, int64_t* all, int64_t count) override {
    check(MPI_Allgather(mine, static_cast<int>(count), MPI_INT64_T, all, static_cast<int>(count), MPI_INT64_T, ranks_));
  }

 private:
  static void check(int code) {
    if (code == MPI_SUCCESS) return;
    char text[MPI_MAX_ERROR_STRING] = {};
    int length = 0;
    MPI_Error_string(code, text, &length);
    throw std::runtime_error(std::string("gridfold: MPI failed: ") + text);
  }

  MPI_Comm ranks_;
  int size_ = 0;
};

/// Every rank must call it, and its accumulator becomes the merge of all. It blocks, and brings totals from a GPU home.
template <class Accumulator>
void all_reduce(Accumulator& totals, MPI_Comm ranks) {
  mpi_communicator engine(ranks);
  totals.all_reduce(engine);
}

}  // namespace gridfold
