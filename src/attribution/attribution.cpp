#include "attribution/attribution.h"

#include <algorithm>

#include "attribution/caution.h"
#include "attribution/parameters.h"
#include "attribution/tally.h"
#include "base/error.h"
#include "base/memory.h"

namespace bnmf::attribution {
namespace {

class Sampler {
 public:
  Sampler(const Plan& plan, Device& device, Pool& pool)
      : plan_(plan),
        device_(device),
        pool_(pool),
        cohort_(plan, device, pool.watch()),
        chains_(cohort_.chains),
        catalogue_(plan.chains * line_offset(chains_.feature_stride, plan.rank)),
        prior_(plan.chains * static_cast<std::size_t>(plan.rank)),
        size_(plan.chains),
        trial_sizes_(line_offset(kSizes, plan.chains)),
        survey_(plan.chains * line_offset(SurveyLayout(chains_).size, chains_.bundles)),
        activity_(plan.chains * line_offset(chains_.rank_stride, chains_.samples)) {
    for (int chain = 0; chain < plan.chains; ++chain) {
      parameters_.emplace_back(plan, cohort_, chain);
      tallies_.emplace_back(plan);
    }
  }

  Posterior run() {
    send_parameters();
    device_.run(Task::kStart, chains_, 0);
    while (sweeps_ < plan_.warmup) sweep();
    for (int draw = 0; draw < plan_.draws; ++draw) {
      for (int n = 0; n < plan_.thin; ++n) sweep();
      tally(draw);
    }
    Posterior posterior = Tally::combine(tallies_);
    posterior.trace.resize(parameters_[0].trace().size());
    for (const ParameterChain& chain : parameters_) {
      for (std::size_t n = 0; n < chain.trace().size(); ++n) {
        posterior.trace[n] += chain.trace()[n] / plan_.chains;
      }
    }
    return posterior;
  }

 private:
  // One chain's part of an array.
  template <class T>
  T* part(std::vector<T>& all, std::int64_t chain) const {
    return all.data() + all.size() / plan_.chains * chain;
  }

  void send_parameters() {
    for (int chain = 0; chain < plan_.chains; ++chain) {
      parameters_[chain].write(part(catalogue_, chain), part(prior_, chain), part(size_, chain),
                               part(trial_sizes_, chain));
    }
    device_.write(chains_.catalogue, catalogue_);
    device_.write(chains_.prior, prior_);
    device_.write(chains_.size, size_);
    device_.write(chains_.trial_sizes, trial_sizes_);
  }

  void sweep() {
    device_.run(Task::kSweep, chains_, sweeps_);
    if (plan_.learn) {
      const double risen = std::min(static_cast<double>(sweeps_ + 1) / kCautiousRise, 1.0);
      cohort_.chains.caution = plan_.cautious ? static_cast<float>(risen) : 0;
      device_.run(Task::kSurvey, chains_, sweeps_);
      device_.read(chains_.survey, survey_);
      pool_.for_each(plan_.chains, [&](std::int64_t chain, int /*thread*/) {
        parameters_[chain].draw(part(survey_, chain), sweeps_);
      });
      send_parameters();
    }
    ++sweeps_;
    pool_.watch().advance(1);
  }

  // How much a draw takes is not known beforehand, so the spacing doubles whenever memory is full.
  void tally(int draw) {
    device_.read(chains_.activity, activity_);
    pool_.for_each(plan_.chains, [&](std::int64_t chain, int /*thread*/) {
      tallies_[chain].add(part(activity_, chain), chains_.rank_stride, parameters_[chain].now(),
                          draw % spacing_ == 0);
    });
    while (stored_bytes() > plan_.draw_bytes) {
      if (spacing_ > draw) {
        throw Error("memory",
                    "One draw from each chain does not fit in `draw_memory`. Raise it in "
                    "`bnmf_control()`, or use fewer `chains`.");
      }
      for (Tally& tally : tallies_) tally.halve();
      spacing_ *= 2;
    }
    if (draw == 0) require_host_memory(2 * smaller(stored_bytes() * plan_.draws, plan_.draw_bytes));
  }

  double stored_bytes() const {
    double bytes = 0;
    for (const Tally& tally : tallies_) bytes += tally.bytes();
    return bytes;
  }

  const Plan& plan_;
  Device& device_;
  Pool& pool_;
  Cohort cohort_;
  const Chains& chains_;
  std::vector<ParameterChain> parameters_;
  std::vector<Tally> tallies_;
  std::int64_t sweeps_ = 0;
  int spacing_ = 1;

  // The host's copies of the arrays of Chains.
  std::vector<float> catalogue_;
  std::vector<ActivityPrior> prior_;
  std::vector<float> size_;
  std::vector<float> trial_sizes_;
  std::vector<float> survey_;
  std::vector<float> activity_;
};

}  // namespace

Posterior attribute(const Plan& plan, Hardware hardware, Watch& watch) {
  const bool on_gpu = hardware.gpu >= 0;
  const double cells = 1.0 * plan.counts.features * plan.counts.samples;
  const int threads = useful_threads(20 * cells * plan.rank * plan.chains, hardware.threads);
  Pool pool(on_gpu ? std::min(threads, plan.chains) : threads, watch);
  const std::unique_ptr<Device> device =
      on_gpu ? make_cuda_device(hardware.gpu, watch) : make_cpu_device(pool);
  return Sampler(plan, *device, pool).run();
}

}  // namespace bnmf::attribution
