#include "markers/others.h"

#include <algorithm>

#include "fit/place.h"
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

// 1 / V, a line for each batch, where V is at least that share of its component.
std::vector<double> Others::inverse_norms(int part, double least) const {
  const int rank = problem_.fit.model.rank;
  const int batches = problem_.fit.model.batches;
  const int stride = engine_->state(0).stride;
  const double* norms = problem_.others_norms + line_offset(rank, batches) * part;
  std::vector<double> inverse(line_offset(stride, batches), 1);
  for (int b = 0; b < batches; ++b) {
    for (int k = 0; k < rank; ++k) {
      const std::size_t at = line_offset(rank, b) + k;
      inverse[line_offset(stride, b) + k] =
          1 / std::max(norms[at], least * problem_.whole_norms[at]);
    }
  }
  return inverse;
}

void Others::place(int part) {
  const State state = engine_->state(0);
  const int rank = problem_.fit.model.rank;

  // The components are scaled to sum to about one, so that their zeros, which the sweep raises to
  // its least weight, stay far below this. It is little enough that the part's missing cells add
  // nothing.
  constexpr float kApart = 1e-9F;
  std::vector<double> inverse = inverse_norms(part, 1e-12);
  std::vector<float> lines(line_offset(state.stride, state.features.lines));
  for (int i = 0; i < state.features.lines; ++i) {
    float* line = &lines[line_offset(state.stride, i)];
    const bool apart = problem_.part[i] == part || problem_.fitted[i] == 0;
    line[rank] = apart ? kApart : 0;
    for (int k = 0; k < rank && !apart; ++k)
      line[k] = static_cast<float>(known_[line_offset(state.features.lines, k) + i] * inverse[k]);
  }
  engine_->copy(state.fixed, lines.data(), lines.size() * sizeof(float));
  for (std::size_t at = inverse.size(); at-- > 0;) inverse[at] /= inverse[at % state.stride];
  engine_->copy(state.batches.inverse_norms, inverse.data(), inverse.size() * sizeof(double));

  // From nothing, since the fit's own proportions have seen the part.
  Phase phase = problem_.placing;
  Phase plain = phase;
  plain.rule = Rule::kPlain;
  place_roughly(*engine_, plain);
  phase.streak = kFullStreak - 2;  // so that tolerance() is the strict one only for the first sweep
  phase.most_momentum = 0.7;
  engine_->begin(phase);
  engine_->place(false);
  engine_->copy(margins_.data(), state.samples.margins, margins_.size() * sizeof(float));
}

void Others::read(int part, Pool& pool, Theta& theta) const {
  const State state = engine_->state(0);
  const int rank = theta.rank;
  // A component that the other parts hardly show would have a huge theta.
  const std::vector<double> inverse = inverse_norms(part, 0.01);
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
