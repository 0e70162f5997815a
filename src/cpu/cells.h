// The `Cells` of math/sharing.h on the CPU: a batch of non-zeros of one sample. Each is a line of
// vectors. Their sums land side by side in vectors, so that one division or logarithm serves many.
#pragma once

#include "core/problem.h"
#include "cpu/cell_values.h"
#include "cpu/lanes.h"
#include "math/sharing.h"
#include "math/state.h"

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

// `Chunks` is the number of vectors in a line, or zero if that is known only at run time.
template <class Sharing, int Chunks>
class Cells {
 public:
  using Real = CellValues;

  BNMF_INLINE Cells(const State& state, const Settings& settings, int sample, float* scatter)
      : settings_(settings),
        shares_(state.shares),
        stride_(state.stride),
        floor_mask_(state.floor_mask),
        weights_(state.features.weights),
        feature_floor_(state.feature_floor),
        scatter_(scatter) {
    const float* weights = state.samples.weights + line_offset(stride(), sample);
    for (int c = 0; c < chunks(); ++c) {
      sample_[c] = Floats::load(weights + c * kWidth);
      component_[c] = Floats::load(state.component_float + c * kWidth);
      sample_floor_[c] = Floats::load(state.sample_floor + c * kWidth);
      margin_[c] = 0.0F;
    }
  }

  BNMF_INLINE int stride() const { return Chunks > 0 ? Chunks * kWidth : stride_; }

  // Moves to the `size` non-zeros from position `at`. Both arrays must be readable for two batches.
  BNMF_INLINE void take(int at, const int* features, const double* values, int size) {
    at_ = at;
    features_ = features;
    size_ = size;
    prefetched_ = false;
#pragma GCC unroll 8
    for (int g = 0; g < kGroups; ++g) {
      const auto real = lane_numbers<float>() < static_cast<float>(size - g * kWidth);
      counts_.group[g] = choose(real, Floats::load(values + g * kWidth), Floats(0.0F));
    }
  }

  // Adds the sample's margin and score so far to sums in double, and starts them again.
  BNMF_INLINE void flush(double* margin, double& score) {
    for (int c = 0; c < chunks(); ++c) {
      float part[kWidth];
      margin_[c].store(part);
      for (int l = 0; l < kWidth; l += Doubles::kWidth) {
        double* to = margin + c * kWidth + l;
        (Doubles::load(to) + Doubles::load(part + l)).store(to);
      }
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
  static constexpr int kCapacity = Chunks > 0 ? Chunks : kMaxRank / kWidth;

  BNMF_INLINE int chunks() const { return stride() / kWidth; }

  BNMF_INLINE std::size_t offset(int t) const {
    return line_offset(stride(), static_cast<unsigned>(features_[t]));
  }

  BNMF_INLINE float* stored(int t, int c) const {
    return shares_ + line_offset(stride(), static_cast<std::size_t>(at_) + t) + c * kWidth;
  }

  BNMF_INLINE Entry<Floats> entry(int t, int c) {
    return {Floats::load(weights_ + offset(t) + c * kWidth),
            sample_[c],
            component_[c],
            feature_floor_[features_[t] & floor_mask_],
            sample_floor_[c],
            lane_numbers<float>() + static_cast<float>(c * kWidth),
            Sharing::kShares == Shares::kNone ? Floats(0.0F) : Floats::load(stored(t, c)),
            kept_[t * chunks() + c]};
  }

  template <class Combine, class F, class... Numbers>
  BNMF_INLINE Real combine(F f, const Numbers&... numbers) {
    const float* written = scatter_ != nullptr ? scatter_ : weights_;
    const auto cell = [&](int t) {
      const int n = chunks();
      if (!prefetched_) prefetch(written + offset(t));
      Floats total = f(entry(t, 0), numbers[t]...);
#pragma GCC unroll 4
      for (int c = 1; c < n; ++c) total = Combine::of(total, f(entry(t, c), numbers[t]...));
      return total;
    };
    Real result = 1.0F;
    for (int g = 0; g * kWidth < size_; ++g) {
      if constexpr (Sharing::kLight && Chunks > 0) {
        result.group[g] = combine_each<Combine>([&](int lane) { return cell(g * kWidth + lane); });
      } else {
        Floats totals[kWidth];
#pragma GCC unroll 1
        for (int lane = 0; lane < kWidth; ++lane) totals[lane] = cell(g * kWidth + lane);
        result.group[g] = combine_each<Combine>([&](int lane) { return totals[lane]; });
      }
    }
    prefetched_ = true;
    return result;
  }

  // Prefetches are spread through the arithmetic, since a burst of them stalls: this batch's
  // margins during its first sum, and the next batch's weights while the shares are added.
  BNMF_INLINE void prefetch(const float* line) const {
    const int length = stride();
#pragma GCC unroll 4
    for (int k = 0; k < length; k += 16) __builtin_prefetch(line + k);
  }

  template <bool Scatter, class F, class... Numbers>
  BNMF_INLINE void add_shares(F f, const Numbers&... numbers) {
    Floats fixed[Chunks + 1];  // stays in registers
    Floats* margin = Chunks > 0 ? fixed : margin_;
    for (int c = 0; c < Chunks; ++c) fixed[c] = 0.0F;
    const int n = chunks();
#pragma GCC unroll 2
    for (int t = 0; t < size_; ++t) {
      const std::size_t line = offset(t);
      prefetch(weights_ + offset(t + size_));
#pragma GCC unroll 4
      for (int c = 0; c < n; ++c) {
        const Floats share = f(entry(t, c), numbers[t]...);
        margin[c] = margin[c] + share;
        if constexpr (Sharing::kShares == Shares::kWritten) share.store(stored(t, c));
        if constexpr (Scatter) {
          auto* to = reinterpret_cast<Floats*>(scatter_ + line) + c;
          *to = *to + share;
        }
      }
    }
    for (int c = 0; c < Chunks; ++c) margin_[c] = margin_[c] + fixed[c];
  }

  Settings settings_;
  float* shares_;
  int stride_;
  int floor_mask_;
  const float* weights_;
  const float* feature_floor_;
  float* scatter_;
  const int* features_ = nullptr;
  int at_ = 0;
  int size_ = 0;
  bool prefetched_ = false;
  CellValues counts_;
  Floats score_ = 0.0F;
  Floats sample_[kCapacity];
  Floats component_[kCapacity];
  Floats sample_floor_[kCapacity];
  Floats margin_[kCapacity];
  Floats kept_[kBatch * kCapacity];
};

}  // namespace bnmf::cpu::BNMF_ISA
