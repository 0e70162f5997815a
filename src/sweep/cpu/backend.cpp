#include "sweep/cpu/backend.h"

#include <algorithm>

#include "base/memory.h"
#include "sweep/cpu/engine.h"
#include "sweep/layout.h"

namespace bnmf::cpu {
namespace {

class CpuBackend final : public Backend {
 public:
  CpuBackend(int threads, Watch& watch) : threads_(threads), watch_(watch) {}

  int members_for(const Problem& problem, Needs needs, int wanted) override {
    const Counts& counts = problem.data.counts;
    const int stride = stride_for(problem.model.rank, needs);
    const int threads = threads_for(problem);
    const double spilled =
        std::min(problem.data.non_zeros() / 256, 1.0 * threads * counts.features);
    const double bytes = state_bytes(problem, stride, needs) + 8 * spilled * stride +
                         (4.0 * stride * (threads - 1) + 12.0 * threads) * counts.features;
    require_host_memory(bytes + result_bytes(problem) +
                        (problem.data.source != nullptr ? 24.0 * counts.non_zeros : 0));

    // Runs that fit in a core's cache are faster side by side than spread over the threads.
    constexpr double kSmallBytes = 4e6;
    const bool small = bytes + 12.0 * counts.non_zeros < kSmallBytes * threads;
    if (threads_ == 1 || !small || wanted < threads) return 1;
    const int bundles = (wanted + 4 * threads_ - 1) / (4 * threads_);
    return (wanted + bundles - 1) / bundles;
  }

  std::unique_ptr<Engine> engine(const std::vector<const Problem*>& problems,
                                 Needs needs) override {
    if (problems.size() > 1) return make_side_by_side(problems, needs, threads_, watch_);
    return make_engine(*problems[0], needs, threads_for(*problems[0]), watch_);
  }

 private:
  int threads_for(const Problem& problem) const {
    const double operations = 1.0 * problem.data.counts.non_zeros * stride_for(problem.model.rank);
    return std::min(useful_threads(operations, threads_), problem.data.counts.samples);
  }

  int threads_;
  Watch& watch_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(int threads, Watch& watch) {
  return std::make_unique<CpuBackend>(threads, watch);
}

}  // namespace bnmf::cpu
