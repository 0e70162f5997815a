#include "cpu/scatter.h"

#include <utility>

#include "math/state.h"

namespace bnmf::cpu {
namespace {

constexpr int kSharesPerSpill = 256;
constexpr int kBlockSamples = 256;
constexpr double kBlockOperations = 2e7;  // also the pace at which Ctrl-C is noticed

}  // namespace

Scatter::Scatter(const Counts& counts, Range samples, int stride)
    : stride_(stride), lines_(line_offset(stride, counts.features)) {
  std::vector<int> shares(counts.features);
  std::vector<int> slot(counts.features, -1);
  for (int j = samples.begin; j < samples.end;) {
    Block block{{j, j}, {}};
    const int first = counts.start[j];
    do {
      ++j;
    } while (j < samples.end && j - block.samples.begin < kBlockSamples &&
             counts.start[j] - first < kBlockOperations / stride);
    block.samples.end = j;

    for (int at = first; at < counts.start[j]; ++at) {
      const int i = counts.feature[at];
      if (++shares[i] != kSharesPerSpill) continue;
      if (slot[i] < 0) {
        slot[i] = static_cast<int>(frequent_.size());
        frequent_.push_back(i);
      }
      block.full.push_back(slot[i]);
    }
    for (const int full : block.full) shares[frequent_[full]] = 0;
    blocks_.push_back(std::move(block));
  }
  spilled_.resize(line_offset(stride, frequent_.size()));
}

void Scatter::spill(const Block& block) {
  for (const int slot : block.full) {
    float* line = &lines_[line_offset(stride_, frequent_[slot])];
    double* spilled = &spilled_[line_offset(stride_, slot)];
    for (int k = 0; k < stride_; ++k) spilled[k] += std::exchange(line[k], 0.0F);
  }
}

void Scatter::merge() {
  for (std::size_t slot = 0; slot < frequent_.size(); ++slot) {
    float* line = &lines_[line_offset(stride_, frequent_[slot])];
    double* spilled = &spilled_[line_offset(stride_, slot)];
    for (int k = 0; k < stride_; ++k) {
      line[k] = static_cast<float>(line[k] + std::exchange(spilled[k], 0.0));
    }
  }
}

}  // namespace bnmf::cpu
