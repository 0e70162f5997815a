#include "sweep/cpu/engine.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <utility>

#include "base/cpu/isa.h"
#include "base/pool.h"
#include "sweep/cpu/host_state.h"
#include "sweep/cpu/kernels.h"
#include "sweep/cpu/scatter.h"
#include "sweep/sequence.h"

namespace bnmf::cpu {
namespace {

// Copies of Batches::tallied for all threads but the first. With many batches there are none: they
// would be large, and threads then seldom meet in the one that they share.
std::vector<Aligned<double>> own_tallies(const State& state, int threads) {
  const Batches& batches = state.batches;
  if (!batches.tallies || !state.clumping.on || batches.count > 2 * state.stride + 16) return {};
  return std::vector<Aligned<double>>(
      threads - 1, Aligned<double>(line_offset(batches.count, state.features.lines)));
}

// Every thread has a fixed part of the work and its own sums, which are added in thread order. So
// the result depends on the number of threads, but not on their timing.
class CpuEngine final : public Sequence {
 public:
  CpuEngine(const Problem& problem, Needs needs, int stride, int threads, Watch& watch)
      : Sequence(problem.partition),
        data_(problem.data),
        blocks_(data_.blocks()),
        kernels_(kernels_of(problem.model.rank, needs)),
        pool_(threads, watch),
        state_(problem, stride, kernels_.width, needs, pool_),
        scatters_(threads),
        tallied_(own_tallies(*state_, threads)),
        sums_(threads, Aligned<double>(sum_count(*state_) + 8)) {
    pool_.on_each_thread([&](int thread) {
      scatters_[thread] = Scatter(data_.counts.features, stride, thread > 0);
    });
  }

  int members() const override { return 1; }
  int burst() const override { return 1; }

  void update(Update change) override {
    in_pieces(lines_of(change, *state_), [&](Range lines, double* /*sums*/) {
      for (int line = lines.begin; line < lines.end; ++line) {
        for (int k = 0; k < state_->rank; k += 4) update_quad(change, *state_, schedule_, line, k);
      }
    });
  }

  void over_lines(Pass pass) override {
    int count = 0;
    with_pass(pass, rule(), [&](auto type) {
      if (decltype(type)::kAfterTheEnd || !done()) count = decltype(type)::lines(*state_);
    });
    in_pieces(count, [&](Range lines, double* sums) {
      kernels_.over_lines(pass, *state_, schedule_, lines, sums);
    });
  }

  std::vector<Schedule> schedules() override { return {schedule_}; }
  State state(int /*member*/) const override { return *state_; }
  void copy(void* to, const void* from, std::size_t bytes) override {
    if (bytes > 0) std::memcpy(to, from, bytes);
  }

 private:
  bool done() const override { return schedule_.done; }
  void restart_members(const Phase& phase) override { restart(schedule_, phase, 0); }
  void set_schedule(const Schedule& schedule) override { schedule_ = schedule; }

  void weigh_components() override {
    with_rule(rule(), [&](auto type) {
      for (int k = 0; k < state_->stride; ++k)
        weigh_component<typename decltype(type)::Weights>(*state_, k, take_sum(k));
    });
  }

  void over_non_zeros() override {
    // The first thread adds straight into the new margins.
    float* next = margin_line(state_->features, state_->stride, 1 - schedule_.current, 0);
    in_pieces(state_->features.lines, [&](Range features, double* /*sums*/) {
      std::fill(next + line_offset(state_->stride, features.begin),
                next + line_offset(state_->stride, features.end), 0.0F);
    });
    scatters_[0].borrow(next);
    for (std::size_t b = 0; b < blocks_.size(); ++b) {
      const bool last = b + 1 == blocks_.size();
      const Counts counts =
          data_.source != nullptr ? data_.source->read(b, last ? 0 : b + 1, true) : data_.counts;
      const State state = within(*state_, blocks_[b]);
      // Draws and stored shares go by a cell's place in the whole block.
      const bool by_place = state.needs.shares || state.needs.draws;
      const int tiles = by_place ? 1 : tile_count(counts, state.stride);
      pool_.on_each_thread([&](int thread) {
        const auto sweep_tile = [&](const Counts& own, Range samples, Range tile) {
          kernels_.sweep_samples(state, schedule_, own, samples, tile, sink(thread),
                                 sums_[thread].data());
          pool_.watch().check();
        };
        scatters_[thread].fill(b, counts, balanced_part(counts, thread, pool_.size()), tiles,
                               sweep_tile);
        if (last) scatters_[thread].merge();
      });
    }
    in_pieces(state_->features.lines, [&](Range features, double* sums) {
      if (tallies_batches(*state_, schedule_)) gather_tallies(features);
      const int others = pool_.size() - 1;
      std::vector<Scattered> parts(others);
      for (int other = 0; other < others; ++other)
        parts[other] = scatters_[other + 1].part(features);
      kernels_.gather_features(*state_, schedule_, features, parts.data(), others, sums);
    });
  }

  int place_samples(bool progress) override {
    std::atomic<int> unconverged{0};
    for (std::size_t b = 0; b < blocks_.size(); ++b) {
      const Counts counts = data_.source != nullptr
                                ? data_.source->read(b, (b + 1) % blocks_.size(), true)
                                : data_.counts;
      const State state = within(*state_, blocks_[b]);
      pool_.for_each(counts.samples, [&](std::int64_t j, int thread) {
        if (!place_sample(state, counts, static_cast<int>(j), sums_[thread].data())) ++unconverged;
        if (progress) pool_.watch().advance(1);
      });
    }
    return unconverged;
  }

  // Its counts and their features' weights stay in the cache from one sweep to the next.
  bool place_sample(const State& state, const Counts& counts, int j, double* sums) const {
    Schedule own = schedule_;
    while (!own.done) {
      std::fill_n(sums + state.stride, kTallies, 0);
      kernels_.sweep_samples(state, own, counts, {j, j + 1}, {0, counts.features}, {}, sums);
      // The objective in float is too coarse to judge momentum by at a fine tolerance.
      judge(own, 0, moved_share(sums + state.stride));
      pool_.watch().check();
    }
    std::copy_n(margin_line(state.samples, state.stride, own.current, j), state.stride,
                margin_line(state.samples, state.stride, 1 - own.current, j));
    return own.converged;
  }

  Sink sink(int thread) {
    if (!tallies_batches(*state_, schedule_)) return {scatters_[thread].data()};
    const bool own = thread > 0 && !tallied_.empty();
    return {scatters_[thread].data(), own ? tallied_[thread - 1].data() : state_->batches.tallied,
            pool_.size() > 1 && tallied_.empty()};
  }

  void gather_tallies(Range features) {
    const std::size_t end = line_offset(state_->batches.count, features.end);
    for (Aligned<double>& own : tallied_) {
      for (std::size_t at = line_offset(state_->batches.count, features.begin); at < end; ++at)
        state_->batches.tallied[at] += std::exchange(own[at], 0.0);
    }
  }

  void collect() override {
    for (int sum = 0; sum < sum_count(*state_); ++sum) collected(*state_, sum) = take_sum(sum);
  }

  void conclude_members() override { conclude(*state_, objective_of(rule()), schedule_); }

  // Calls work(lines, sums) in pieces short enough to be interrupted. They are dealt to the threads
  // in turn, since costly lines, such as those of common features, often lie together.
  template <class Work>
  void in_pieces(int lines, Work work) {
    constexpr int kTurns = 4;
    const int threads = pool_.size();
    const int most = std::max((1 << 18) / state_->stride / (state_->batches.count / 16 + 1), 1);
    const int turns = std::max(lines / threads / most + 1, threads > 1 ? kTurns : 1);
    pool_.on_each_thread([&](int thread) {
      for (int turn = 0; turn < turns; ++turn) {
        const Range piece = even_part(lines, turn * threads + thread, turns * threads);
        if (piece.begin < piece.end) work(piece, sums_[thread].data());
        pool_.watch().check();
      }
    });
  }

  // Adds up one of the threads' sums, and clears it.
  double take_sum(int sum) {
    double total = 0;
    for (Aligned<double>& sums : sums_) total += std::exchange(sums[sum], 0.0);
    return total;
  }

  const Data& data_;
  std::vector<SampleBlock> blocks_;
  const Kernels& kernels_;
  Pool pool_;
  HostState state_;
  std::vector<Scatter> scatters_;
  std::vector<Aligned<double>> tallied_;
  std::vector<Aligned<double>> sums_;  // padded, so that no two threads share a cache line
  Schedule schedule_;
};

}  // namespace

// The widest vectors, unless narrower ones hold this rank with less padding. Draws and the rules
// that keep S work on columns, which have none.
const Kernels& kernels_of(int rank, Needs needs) {
  const std::vector<Isa> sets = allowed_isas();
  const bool half_empty = !needs.draws && !needs.shares && (rank - 1) % 16 < 8 && rank < 32;
  const Isa isa = sets[sets.size() > 1 && sets[0] == Isa::kAvx512 && half_empty ? 1 : 0];
  return BNMF_FOR_ISA(isa, kernels)();
}

int stride_for(int rank, Needs needs) { return round_up(rank, kernels_of(rank, needs).width); }

std::unique_ptr<Engine> make_engine(const Problem& problem, Needs needs, int threads,
                                    Watch& watch) {
  return std::make_unique<CpuEngine>(problem, needs, stride_for(problem.model.rank, needs), threads,
                                     watch);
}

}  // namespace bnmf::cpu
