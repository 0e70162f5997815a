// The `Cells` of sweep/sharing/cells.h for the rules that keep S: one tile of it, with a lane for
// each non-zero. These rules are heavy in arithmetic, and so none of it is spent on padding.
#pragma once

#include "sweep/cpu/columns.h"
#include "sweep/schedule.h"

namespace bnmf::cpu::BNMF_ISA {

template <class Sharing>
class StoredCells {
 public:
  using Real = Floats;

  BNMF_INLINE StoredCells(const State& state, const Settings& settings, int sample, Sink sink)
      : state_(state),
        settings_(settings),
        rank_(state.rank),
        sample_(state.samples.weights + line_offset(state.stride, sample)),
        component_(state.component_float),
        scatter_(sink.scatter) {
    for (int k = 0; k < rank_; ++k) columns_[k].margin = 0.0F;
  }

  // Shares the tile that starts at non-zero `first`. Only its lanes `own` belong to this sample;
  // the others may be another thread's. Tiles must come in order.
  BNMF_INLINE void share(const Counts& counts, int first, Range own) {
    const bool whole = own.end - own.begin == kWidth;
    const Floats::Bits mine = (lane_numbers<float>() > static_cast<float>(own.begin - 1)) &
                              (lane_numbers<float>() < static_cast<float>(own.end));
    const Tile tile = tile_at(counts, first);
    counts_ = choose(mine, smaller(tile.counts, Floats(settings_.cap)), Floats(0.0F));
    LineOffsets& lines = both_[first / kWidth & 1];
    if (lines_ == nullptr) lines = LineOffsets(tile.features, state_.stride);
    lines_ = &lines;
    read_columns(state_.features.weights, lines, rank_,
                 [&](int k, Floats column) { columns_[k].feature = column; });
    prefetch_lines(scatter_, lines, rank_);
    if (counts.non_zeros - first > kWidth) {
      LineOffsets& next = both_[~(first / kWidth) & 1];
      next = LineOffsets(tile_at(counts, first + kWidth).features, state_.stride);
      prefetch_lines(state_.features.weights, next, rank_);
    }

    float* in_place = state_.shares + share_index(state_, first, 0);
    ahead_ = in_place + line_offset(kWidth, rank_ + kAhead);
    stored_ = whole ? reinterpret_cast<Floats*>(in_place) : part_;
    for (int k = 0; !whole && k < rank_; ++k)
      part_[k] = load_where(mine, in_place + line_offset(kWidth, k));
    Sharing::share(*this);
    for (int k = 0; !whole && Sharing::kShares == Shares::kWritten && k < rank_; ++k)
      store_where(mine, part_[k], in_place + line_offset(kWidth, k));
  }

  // Adds the sample's margin so far to sums in double, and starts it again.
  BNMF_INLINE void flush(double* margin) {
    for (int k = 0; k < rank_; ++k) {
      margin[k] += across<Plus>(columns_[k].margin);
      columns_[k].margin = 0.0F;
    }
  }

  BNMF_INLINE const Settings& settings() const { return settings_; }
  BNMF_INLINE Real count() const { return counts_; }

  template <class F, class... Numbers>
  BNMF_INLINE Real sum(F f, Numbers... numbers) {
    return combine<Plus>(0.0F, f, numbers...);
  }

  template <class F, class... Numbers>
  BNMF_INLINE Real max(F f, Numbers... numbers) {
    return combine<Larger>(-HUGE_VALF, f, numbers...);
  }

  template <class F, class... Numbers>
  BNMF_INLINE void emit(F f, Numbers... numbers) {
    Floats* stored = stored_;
    const int rank = rank_;
    const auto share = [&](int k) {
      if (k >= rank) return Floats(0.0F);
      __builtin_prefetch(ahead_ + line_offset(kWidth, k));
      const Floats column = f(entry(k, stored), numbers...);
      if constexpr (Sharing::kShares == Shares::kWritten) stored[k] = column;
      columns_[k].margin = columns_[k].margin + column;
      return column;
    };
    add_columns(share, *lines_, rank, scatter_);
  }

 private:
  static constexpr int kAhead = 2048 / sizeof(Floats);  // vectors of S

  struct Column {
    Floats feature;
    Floats kept;
    Floats margin;
  };

  BNMF_INLINE Entry<Floats> entry(int k, const Floats* stored) {
    return {columns_[k].feature,   sample_[k], component_[k],   0.0F, 0.0F,
            static_cast<float>(k), stored[k],  columns_[k].kept};
  }

  template <class Combine, class F, class... Numbers>
  BNMF_INLINE Real combine(Floats total, F f, Numbers... numbers) {
    const Floats* stored = stored_;
#pragma GCC unroll 2
    for (int k = 0, rank = rank_; k < rank; ++k)
      total = Combine::of(total, f(entry(k, stored), numbers...));
    return total;
  }

  Floats counts_;
  LineOffsets both_[2];  // of the even and the odd tiles
  Column columns_[kMaxRank];
  Floats part_[kMaxRank];  // of a tile that is not all this sample's
  const State& state_;
  Settings settings_;
  int rank_;
  const float* sample_;
  const float* component_;
  float* scatter_;
  Floats* stored_ = nullptr;
  const float* ahead_ = nullptr;
  const LineOffsets* lines_ = nullptr;
};

// As share_sample(), for those rules.
template <class Sharing>
__attribute__((flatten, noinline)) double share_stored(const State& state, const Schedule& schedule,
                                                       const Counts& counts, int sample, Sink sink,
                                                       float* out) {
  constexpr int kTilesInFloat = 512 / kWidth;
  StoredCells<Sharing> cells(state, settings_of(schedule), sample, sink);
  double margin[kMaxRank];
  std::memset(margin, 0, state.stride * sizeof(double));
  for (int at = counts.start[sample], end = counts.start[sample + 1]; at < end;) {
    for (int tile = 0; tile < kTilesInFloat && at < end; ++tile) {
      const int first = at & -kWidth;
      const Range own{at - first, end - first < kWidth ? end - first : kWidth};
      cells.share(counts, first, own);
      at = first + own.end;
    }
    cells.flush(margin);
  }
  for (int k = 0; k < state.stride; ++k) out[k] = static_cast<float>(margin[k]);
  return 0;
}

}  // namespace bnmf::cpu::BNMF_ISA
