#include "support/host_lanes.hpp"

#include "families.hpp"

namespace support {
namespace {

using namespace gridfold;
using namespace gridfold::detail;

class simulated_call {
 public:
  explicit simulated_call(int threads) : threads_(threads) {}

  template <class Reader>
  void check_input(const input<Reader>& /*values*/) const {}
  void check_output(const output& /*to*/) const {}
  void finish() const { faults_.check(); }

  template <class Reader, class Job>
  friend void enqueue_whole(simulated_call& call, const input<Reader>& values, Job job) {
    second_pass handover{};
    job.settings.handover = &handover;
    job.faults = &call.faults_;
    call.run(values, job);
    if (handover.is_needed) call.run(values, second_pass_of(job));
  }

 private:
  template <class Reader, class Job>
  void run(const input<Reader>& values, const Job& job) const {
    typename Job::totals totals{};
    for_each_type(typename Job::statistics{}, [&]<class Statistic>(Statistic) {
      get<Statistic>(totals) = total_of<Statistic>(values, job.settings);
    });
    job.finish(totals);
  }

  template <class T>
  static batch<T, 4> batch_at(const T* array, int64_t size, const uint8_t* mask, int64_t first, dtype type) {
    batch<T, 4> values{{}, 0, first, pack_size<T>};
    for (int i = 0; i < values.size && first + i < size; ++i) {
      T value = array[first + i];
      if constexpr (std::same_as<T, uint8_t>) value = type == dtype::boolean ? value != 0 : value;
      values.packs[i / values.per_pack].put(i % values.per_pack, value);
      if (mask == nullptr || mask[first + i] != 0) values.keep |= decltype(values.keep){1} << i;
    }
    return values;
  }

  template <class Reader, class Use>
  void for_each_batch(const input<Reader>& in, dtype type, int thread, Use use) const {
    using T = value_of<Reader>;
    constexpr int64_t size = batch<T, 4>::size;
    for (int64_t first = thread * size; first < in.size; first += threads_ * size) {
      if constexpr (is_zipped<Reader>) {
        use(paired_batch<T, 4>{batch_at(in.reader.first, in.size, in.select.mask, first, type),
                               batch_at(in.reader.second, in.size, nullptr, first, type)});
      } else {
        use(batch_at(in.reader, in.size, in.select.mask, first, type));
      }
    }
  }

  template <class Statistic, class Reader>
  typename Statistic::total total_of(const input<Reader>& in, const settings& chosen) const {
    auto total = Statistic::identity();
    for (int thread = 0; thread < threads_; ++thread) {
      auto mine = Statistic::identity();
      for_each_batch(in, chosen.type, thread, [&](const auto& values) {
        if constexpr (requires { Statistic::try_add(mine, values, chosen); }) {
          if (values.keep == values.everything && Statistic::try_add(mine, values, chosen)) return;
        }
        Statistic::add(mine, values, chosen);
      });
      total = Statistic::merge(total, mine);
    }
    return total;
  }

  /// All threads share one column, as up to 32 do on a GPU.
  template <summed Statistic, class Reader>
  typename Statistic::total total_of(const input<Reader>& in, const settings& chosen) const {
    using table_type = sum_table<typename Statistic::total>;
    const auto table = std::make_unique<table_type>();
    for (int thread = 0; thread < threads_; ++thread) {
      typename table_type::column column(*table, 0);
      typename Statistic::lane lane;
      for_each_batch(in, chosen.type, thread, [&](const auto& values) {
        if (values.keep != values.everything || !lane.try_add(values, column, chosen)) lane.add(values, column, chosen);
      });
      lane.flush(column);
    }
    typename Statistic::total total{};
    const auto word = [&](int i) { return table->cell[i][0][0] + (int64_t{table->cell[i][1][0]} << digit_bits); };
    for (int i = 0; i < tally_count; ++i) total.tallies[i] = word(i);
    for (int i = 0; i < total.finite.limbs; ++i) total.finite.limb[i] = word(tally_count + i);
    total.finite.settle();
    return total;
  }

  int threads_;
  status faults_;
};

}  // namespace

backend host_lanes(int threads) {
  return {"lanes_of_" + std::to_string(threads), false, [threads](const dynamic::array& values, auto requests) {
            simulated_call call(threads);
            visit_encoding(values.type,
                           [&]<class T>(std::type_identity<T>) { run_requests<T>(call, values, requests); });
          }};
}

}  // namespace support
