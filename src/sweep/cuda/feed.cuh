#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "sweep/cuda/members.cuh"
#include "sweep/layout.h"

namespace bnmf::cuda {

// Brings each block of counts to the device in turn. The first blocks stay there while memory and
// the budget allow, and the others are sent again in every sweep.
class Feed {
 public:
  // `views` are the members' counts, which are on the device already; none if there is a source.
  Feed(const Problem& problem, const std::vector<StripsView>& views, int threads, Watch& watch)
      : source_(problem.data.source),
        threads_(threads),
        watch_(watch),
        blocks_(problem.data.blocks()),
        loaded_(blocks_.size()),
        cuts_(blocks_.size()) {
    if (source_ == nullptr) {
      loaded_[0] = std::make_unique<Loaded>(Loaded{nullptr, Buffer<StripsView>(views)});
      return;
    }
    const auto bytes = [&](const SampleBlock& block) {
      return 16.2 * block.non_zeros + 20.0 * (problem.data.counts.features + block.samples);
    };
    constexpr double kRounding = 8e6;  // of its allocations, to whole pages
    double room = device_memory_available() - 2 * DeviceCounts::bytes(problem.data.counts);
    double budget = source_->gpu_budget();
    for (; staying_ < blocks_.size(); ++staying_) {
      room -= bytes(blocks_[staying_]) + kRounding;
      budget -= bytes(blocks_[staying_]);
      if (std::min(room, budget) < 0) break;
    }
  }

  // Calls use(all, last) with `whole` set to each block.
  template <class Use>
  void for_each(const Members& whole, Use use) {
    for (std::size_t b = 0; b < blocks_.size(); ++b) {
      const bool last = b + 1 == blocks_.size();
      std::unique_ptr<Loaded> passing;
      if (!loaded_[b]) (b < staying_ ? loaded_[b] : passing) = load(b, last ? staying_ : b + 1);
      Members all = whole;
      all.first = within(whole.first, blocks_[b]);
      all.first_sample = blocks_[b].first_sample;
      all.samples = blocks_[b].samples;
      all.views = (passing ? passing : loaded_[b])->views.data();
      use(all, last);
      if (passing) wait(watch_);
    }
  }

 private:
  struct Loaded {
    std::unique_ptr<DeviceCounts> counts;
    Buffer<StripsView> views;
  };

  std::unique_ptr<Loaded> load(std::size_t block, std::size_t next) {
    auto counts = std::make_unique<DeviceCounts>(source_->read(block, next, block >= staying_),
                                                 DeviceCounts::Order::kByFeature, threads_, watch_,
                                                 block >= staying_ ? &cuts_[block] : nullptr);
    Buffer<StripsView> views(
        std::vector<StripsView>{counts->along(Axis::kFeatures), counts->along(Axis::kSamples)});
    return std::make_unique<Loaded>(Loaded{std::move(counts), std::move(views)});
  }

  Source* source_;
  int threads_;
  Watch& watch_;
  std::vector<SampleBlock> blocks_;
  std::vector<std::unique_ptr<Loaded>> loaded_;
  std::vector<DeviceCounts::Cuts> cuts_;
  std::size_t staying_ = 0;
};

}  // namespace bnmf::cuda
