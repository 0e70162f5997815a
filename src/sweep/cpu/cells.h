// The `Cells` of sweep/sharing/cells.h on the CPU: a bundle of non-zeros of one sample. Each is a
// line of vectors. Their sums land side by side in vectors, so that one division or logarithm
// serves many.
#pragma once

#include <algorithm>

#include "base/cpu/lanes.h"
#include "data/counts.h"
#include "sweep/cpu/cell_values.h"
#include "sweep/cpu/kernels.h"
#include "sweep/sharing/cells.h"
#include "sweep/state.h"

namespace bnmf::cpu::BNMF_ISA {

// Takes the even (Odd = 0) or odd (Odd = 1) groups of `Size` lanes from two vectors. Single lanes
// stay within their four, because shuffles that cross those are slower.
template <int Size, int Odd>
struct Groups {
  static constexpr int of(int lane) {
    if (Size == 1) return lane % 4 / 2 * kWidth + lane / 4 * 4 + lane % 2 * 2 + Odd;
    return (lane / Size * 2 + Odd) * Size + lane % Size;
  }
};

// Lane t of the result combines the lanes of vector(t).
template <class Combine, int First = 0, int Count = kWidth, class Vector>
BNMF_INLINE Floats combine_each(const Vector& vector) {
  if constexpr (Count == 1) {
    return vector(First);
  } else {
    constexpr int kSize = Count <= 4 ? 1 : 4;
    const Floats a = combine_each<Combine, First, Count / 2>(vector);
    const Floats b = combine_each<Combine, First + Count / 2, Count / 2>(vector);
    return Combine::of(shuffle<Groups<kSize, 0>>(a, b), shuffle<Groups<kSize, 1>>(a, b));
  }
}

BNMF_INLINE void add_atomically(double* to, double value) {
  double seen = 0;
  __atomic_load(to, &seen, __ATOMIC_RELAXED);
  double sum = seen + value;
  while (!__atomic_compare_exchange(to, &seen, &sum, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
    sum = seen + value;
}

// `Chunks` is the number of vectors in a line, or zero if that is known only at run time.
template <class Sharing, int Chunks>
class Cells {
 public:
  using Real = CellValues;

  BNMF_INLINE Cells(const State& state, const Settings& settings, int sample, Sink sink)
      : state_(state),
        settings_(settings),
        sink_(sink),
        batch_(batch_of(state, sample)),
        sample_scale_(Sharing::kTables ? state.samples.scales[sample] : 0),
        stride_(state.stride),
        floor_mask_(state.floor_mask),
        weights_(state.features.weights),
        feature_floor_(state.feature_floor),
        scatter_(sink.scatter) {
    const float* weights = state.samples.weights + line_offset(stride(), sample);
    for (int c = 0; c < chunks(); ++c) {
      const std::size_t at = line_offset(stride(), batch_) + c * kWidth;
      sample_[c] = {Floats::load(weights + c * kWidth), Floats::load(state.component_float + at),
                    Floats::load(state.sample_floor + at)};
      margin_[c] = 0.0F;
    }
  }

  BNMF_INLINE int stride() const { return Chunks > 0 ? Chunks * kWidth : stride_; }

  // Moves to the next `size` non-zeros. Both arrays must be readable for two bundles.
  BNMF_INLINE void take(const int* features, const double* values, int size) {
    features_ = features;
    size_ = size;
    passes_ = 0;
#pragma GCC unroll 8
    for (int g = 0; g < kGroups; ++g) {
      const auto real = lane_numbers<float>() < static_cast<float>(size - g * kWidth);
      counts_.group[g] = choose(
          real, smaller(Floats::load(values + g * kWidth), Floats(settings_.cap)), Floats(0.0F));
    }
    if constexpr (Sharing::kTables) gather_scales();
  }

  // Adds the sample's margin and score so far to sums in double, and starts them again.
  BNMF_INLINE void flush(double* margin, double& score) {
    for (int c = 0; c < chunks(); ++c) {
      Lanes::Narrow::accumulate(margin + c * kWidth, margin_[c]);
      margin_[c] = 0.0F;
    }
    score += across<Plus>(score_);
    score_ = 0.0F;
  }

  BNMF_INLINE const Settings& settings() const { return settings_; }
  BNMF_INLINE bool any(const Real& value) const {
    Floats top = 0.0F;
    for (int g = 0; g < kGroups; ++g) top = larger(smaller(value.group[g], counts_.group[g]), top);
    return lanes_below(0.0F, top) != 0;
  }
  BNMF_INLINE const Real& count() const { return counts_; }
  BNMF_INLINE void score(const Real& value) {
    for (const Floats& lanes : value.group) score_ = score_ + lanes;
  }

  BNMF_INLINE Real table_scale() const { return scales_ * Real(sample_scale_); }
  BNMF_INLINE void tally(const Real& tables) const {
    if (sink_.tallied == nullptr) return;
    const auto* values = reinterpret_cast<const float*>(tables.group);
    for (int t = 0; t < size_; ++t) {
      double* to = sink_.tallied + line_offset(state_.batches.count, features_[t]) + batch_;
      if (!sink_.shared) {
        *to += values[t];
      } else if (values[t] > 0) {
        add_atomically(to, values[t]);
      }
    }
  }

  template <class F, class... Numbers>
  static BNMF_INLINE Real each(F f, const Numbers&... numbers) {
    return Real::map(f, numbers...);
  }

  template <class F, class... Numbers>
  BNMF_INLINE Real sum(F f, const Numbers&... numbers) {
    return combine<Plus>(f, numbers...);
  }

  template <class F, class... Numbers>
  BNMF_INLINE Real max(F f, const Numbers&... numbers) {
    return combine<Larger>(f, numbers...);
  }

  template <class F, class... Numbers>
  BNMF_INLINE void emit(F f, const Numbers&... numbers) {
    if (!Sharing::kLight || scatter_ != nullptr) {
      add_shares<true>(f, numbers...);
    } else {
      add_shares<false>(f, numbers...);
    }
  }

 private:
  // One vector of what all the cells have in common.
  struct SampleChunk {
    Floats weight;
    Floats component;
    Floats floor;
  };

  using One = std::integral_constant<int, 1>;
  static constexpr int kCapacity = Chunks > 0 ? Chunks : kMaxRank / kWidth;

  BNMF_INLINE int chunks() const { return stride() / kWidth; }

  BNMF_INLINE void gather_scales() {
    auto* scales = reinterpret_cast<float*>(scales_.group);
    const float* inverse = state_.clumping.inverse;
    const int batches = state_.batches.count;
    if (batches == 0) {
#pragma GCC unroll 8
      for (int t = 0; t < kBundle; ++t) scales[t] = inverse[features_[t]];
      return;
    }
    const float* factors = state_.batches.factors + batch_;
#pragma GCC unroll 8
    for (int t = 0; t < kBundle; ++t)
      scales[t] = inverse[features_[t]] * factors[line_offset(batches, features_[t])];
  }

  BNMF_INLINE std::size_t offset(int t) const {
    return line_offset(stride(), static_cast<unsigned>(features_[t]));
  }

  BNMF_INLINE Entry<Floats> entry(int t, int c, const SampleChunk& sample) {
    const float* weights = weights_ + offset(t);
    return {Floats::load(weights + c * kWidth),
            sample.weight,
            sample.component,
            feature_floor_[features_[t] & floor_mask_],
            sample.floor,
            lane_numbers<float>() + static_cast<float>(c * kWidth),
            0.0F,
            kept_[t * chunks() + c]};
  }

  // Calls visit(t, together) for cells `begin` to `end`, where `together` is a constant. Long lines
  // go four at a time, which saves loading the sample's line for each.
  template <class Visit>
  static BNMF_INLINE void walk(int begin, int end, Visit visit) {
    int t = begin;
    if constexpr (Sharing::kLight && Chunks == 0) {
#pragma GCC unroll 1
      for (; t + 4 <= end; t += 4) visit(t, std::integral_constant<int, 4>{});
    }
#pragma GCC unroll 2
    for (; t < end; ++t) visit(t, One{});
  }

  // The first pass over a bundle brings the next one's weights to the second cache, and the second
  // pass its margins. Prefetches are spread through the arithmetic, since a burst of them stalls.
  BNMF_INLINE const float* next_pass() {
    return passes_++ == 0 || scatter_ == nullptr ? weights_ : scatter_;
  }

  // Chunk c of a line, into the first or second cache.
  template <int Cache>
  BNMF_INLINE void prefetch(const float* line, int c) const {
    if (Chunks > 0 && c * kWidth % 16 != 0) return;
    __builtin_prefetch(line + c * kWidth, 0, 4 - Cache);
  }

  template <class Combine, class F, class... Numbers>
  BNMF_INLINE Real combine(F f, const Numbers&... numbers) {
    const float* ahead = next_pass();
    const int n = chunks();
    const auto visit = [&](int t, auto together, Floats* to) {
      constexpr int kCells = decltype(together)::value;
      Floats total[kCells];
      const auto chunk = [&](int c, bool first) {
        const SampleChunk sample = sample_[c];  // a copy, which no store to `kept_` can change
        BNMF_UNROLL
        for (int u = 0; u < kCells; ++u) {
          prefetch<2>(ahead + offset(t + u + size_), c);
          const Floats term = f(entry(t + u, c, sample), numbers[t + u]...);
          total[u] = first ? term : Combine::of(total[u], term);
        }
      };
      chunk(0, true);
#pragma GCC unroll 4
      for (int c = 1; c < n; ++c) chunk(c, false);
      BNMF_UNROLL
      for (int u = 0; u < kCells; ++u) to[u] = total[u];
    };
    Real result = 1.0F;
    for (int g = 0; g * kWidth < size_; ++g) {
      const int first = g * kWidth;
      if constexpr (Sharing::kLight && Chunks > 0) {
        result.group[g] = combine_each<Combine>([&](int t) {
          Floats total;
          visit(first + t, One{}, &total);
          return total;
        });
      } else {
        Floats totals[kWidth];
        const int used = std::min(kWidth, round_up(size_ - first, 4));
        walk(0, used, [&](int t, auto together) { visit(first + t, together, totals + t); });
        for (int t = used; t < kWidth; ++t) totals[t] = 1.0F;
        result.group[g] = combine_each<Combine>([&](int t) { return totals[t]; });
      }
    }
    return result;
  }

  template <bool Scatter, class F, class... Numbers>
  BNMF_INLINE void add_shares(F f, const Numbers&... numbers) {
    const bool early = passes_ < 2;
    const float* ahead = next_pass();
    Floats fixed[Chunks + 1];  // stays in registers
    Floats* margin = Chunks > 0 ? fixed : margin_;
    for (int c = 0; c < Chunks; ++c) fixed[c] = 0.0F;
    const int n = chunks();
    walk(0, size_, [&](int t, auto together) {
      constexpr int kCells = decltype(together)::value;
      std::size_t lines[kCells];
      std::size_t next[kCells];
      BNMF_UNROLL
      for (int u = 0; u < kCells; ++u) {
        lines[u] = offset(t + u);
        next[u] = offset(t + u + size_);
      }
#pragma GCC unroll 4
      for (int c = 0; c < n; ++c) {
        Floats total = margin[c];
        const SampleChunk sample = sample_[c];
        BNMF_UNROLL
        for (int u = 0; u < kCells; ++u) {
          if (early) prefetch<2>(ahead + next[u], c);
          if (Chunks > 0) prefetch<1>(weights_ + next[u], c);
          const Floats share = f(entry(t + u, c, sample), numbers[t + u]...);
          total = total + share;
          if constexpr (Scatter) {
            auto* to = reinterpret_cast<Floats*>(scatter_ + lines[u]);
            to[c] = to[c] + share;
          }
        }
        margin[c] = total;
      }
    });
    for (int c = 0; c < Chunks; ++c) margin_[c] = margin_[c] + fixed[c];
  }

  const State& state_;
  Settings settings_;
  Sink sink_;
  int batch_;
  float sample_scale_;
  int stride_;
  int floor_mask_;
  const float* weights_;
  const float* feature_floor_;
  float* scatter_;
  const int* features_ = nullptr;
  int size_ = 0;
  int passes_ = 0;  // over this bundle
  CellValues counts_;
  CellValues scales_;
  Floats score_ = 0.0F;
  SampleChunk sample_[kCapacity];
  Floats margin_[kCapacity];
  Floats kept_[kBundle * kCapacity];
};

}  // namespace bnmf::cpu::BNMF_ISA
