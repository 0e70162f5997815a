#include "markers/others.h"

#include <algorithm>

#include "fit/place.h"
#include "sweep/layout.h"
#include "sweep/transfer.h"

namespace bnmf {

Others::Others(const MarkerProblem& problem, Hardware hardware, Watch& watch)
    : problem_(problem), placing_(problem.fit), backend_(make_backend(hardware, watch)) {
  Model& model = placing_.model;
  const int features = placing_.data.counts.features;
  known_.assign(model.known_w, model.known_w + line_offset(features, model.rank));
  known_.resize(known_.size() + features);
  model.known_w = known_.data();
  model.known = ++model.rank;
  model.prior.beta.push_back(1);
  engine_ = placing_engine(placing_, *backend_);
  const State state = engine_->state(0);
  if (problem.factors != nullptr) {
    write_rows(*engine_, problem.factors, state.batches.factors, features,
               {model.batches, model.batches});
  }
  margins_.resize(line_offset(state.stride, state.samples.lines));
}

void Others::place(int part, Pool& pool, Theta& theta) {
  const State state = engine_->state(0);
  const int rank = theta.rank;
  const int batches = state.batches.count;

  // Little enough that the part's missing cells add nothing, and far above the least weight.
  constexpr float kApart = 1e-9F;
  std::vector<float> lines = known_lines(known_.data(), state.features.lines, rank, state.stride);
  for (int i = 0; i < state.features.lines; ++i) {
    if (problem_.part[i] != part && problem_.fitted[i] != 0) continue;
    std::fill_n(&lines[line_offset(state.stride, i)], rank, 0);
    lines[line_offset(state.stride, i) + rank] = kApart;
  }
  engine_->copy(state.fixed, lines.data(), lines.size() * sizeof(float));

  // 1 / V, where V is at least a share of the component.
  const auto inverse_norms = [&](double least) {
    const double* norms = problem_.others_norms + line_offset(rank, batches) * part;
    std::vector<double> inverse(line_offset(state.stride, batches), 1);
    for (int b = 0; b < batches; ++b) {
      for (int k = 0; k < rank; ++k) {
        const std::size_t at = line_offset(rank, b) + k;
        inverse[line_offset(state.stride, b) + k] =
            1 / std::max(norms[at], least * problem_.whole_norms[at]);
      }
    }
    return inverse;
  };
  std::vector<double> inverse = inverse_norms(1e-9);
  engine_->copy(state.batches.inverse_norms, inverse.data(), inverse.size() * sizeof(double));

  // From nothing, since the fit's own proportions have seen the part.
  place_roughly(*engine_);
  Phase phase = problem_.placing;
  phase.streak = kFullStreak - 2;  // so that tolerance() is the strict one only for the first sweep
  phase.most_momentum = 0.7;
  engine_->begin(phase);
  engine_->place(false);
  engine_->copy(margins_.data(), state.samples.margins, margins_.size() * sizeof(float));

  // A component that the other parts hardly show would have a huge theta.
  inverse = inverse_norms(0.01);
  const double* beta = placing_.model.prior.beta.data();
  pool.on_each_thread([&](int thread) {
    const Range samples = even_part(theta.samples, thread, pool.size());
    for (int j = samples.begin; j < samples.end; ++j) {
      const int b = placing_.data.batch[j];
      const auto weight = [&](int k) {
        return (margins_[line_offset(state.stride, j) + k] + beta[k]) *
               inverse[line_offset(state.stride, b) + k];
      };
      double total = 0;
      for (int k = 0; k < rank; ++k) total += weight(k) * problem_.norms[line_offset(rank, b) + k];
      const double scale = problem_.sizes[j] * problem_.weights[j] / total;
      for (int k = 0; k < rank; ++k) theta.line(j)[k] = static_cast<float>(weight(k) * scale);
    }
  });
}

}  // namespace bnmf
