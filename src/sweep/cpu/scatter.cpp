#include "sweep/cpu/scatter.h"

#include <algorithm>
#include <utility>

#include "sweep/state.h"

namespace bnmf::cpu {
namespace {

constexpr int kSharesPerSpill = 256;
constexpr int kPieceSamples = 256;
constexpr double kPieceOperations = 2e7;  // also the pace at which Ctrl-C is noticed

}  // namespace

Scatter::Scatter(int features, int stride, bool own_lines)
    : stride_(stride),
      shares_(features),
      slots_(features, -1),
      lines_(own_lines ? line_offset(stride, features) : 0) {}

void Scatter::plan(const Counts& counts, Range samples) {
  std::vector<Piece>& pieces = plans_.emplace_back();
  for (int j = samples.begin; j < samples.end;) {
    Piece piece{{j, j}, {}};
    const int first = counts.start[j];
    do {
      ++j;
    } while (j < samples.end && j - piece.samples.begin < kPieceSamples &&
             counts.start[j] - first < kPieceOperations / stride_);
    piece.samples.end = j;

    for (int at = first; at < counts.start[j]; ++at) {
      const int i = counts.feature[at];
      if (++shares_[i] != kSharesPerSpill) continue;
      if (slots_[i] < 0) {
        slots_[i] = static_cast<int>(frequent_.size());
        frequent_.push_back(i);
      }
      piece.full.push_back(slots_[i]);
    }
    for (const int full : piece.full) shares_[frequent_[full]] = 0;
    pieces.push_back(std::move(piece));
  }
  spilled_.resize(line_offset(stride_, frequent_.size()));
  features_.clear();
  for (std::size_t i = 0; i < shares_.size(); ++i) {
    if (shares_[i] > 0 || slots_[i] >= 0) features_.push_back(static_cast<int>(i));
  }
}

void Scatter::spill(const Piece& piece, Range features) {
  for (const int slot : piece.full) {
    if (frequent_[slot] < features.begin || frequent_[slot] >= features.end) continue;
    float* line = data() + line_offset(stride_, frequent_[slot]);
    double* spilled = &spilled_[line_offset(stride_, slot)];
    for (int k = 0; k < stride_; ++k) spilled[k] += std::exchange(line[k], 0.0F);
  }
}

void Scatter::merge() {
  for (std::size_t slot = 0; slot < frequent_.size(); ++slot) {
    float* line = data() + line_offset(stride_, frequent_[slot]);
    double* spilled = &spilled_[line_offset(stride_, slot)];
    for (int k = 0; k < stride_; ++k) {
      line[k] = static_cast<float>(line[k] + std::exchange(spilled[k], 0.0));
    }
  }
}

Scattered Scatter::part(Range features) {
  const int* begin = features_.data();
  const int* end = begin + features_.size();
  return {data(), std::lower_bound(begin, end, features.begin),
          std::lower_bound(begin, end, features.end)};
}

}  // namespace bnmf::cpu
