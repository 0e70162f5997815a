// Sequential minimal optimisation of a working set, with the second-order choice of Fan, Chen and
// Lin (2005). A sample's weight is its label (1 or -1) times its multiplier. The dual is then to
// maximise y'w - w'Kw / 2, whose gradient is y - Kw, with the weights in a box and of constant sum.
#pragma once

#include "math/portable.h"

namespace bnmf {

constexpr int kMaxWorkingSet = 1024;

// Past the size of the set all is zero, so that no weight there can move.
struct Subproblem {
  double weight[kMaxWorkingSet];
  double gradient[kMaxWorkingSet];
  double lower[kMaxWorkingSet];
  double upper[kMaxWorkingSet];
  double diagonal[kMaxWorkingSet];
};

struct WorkingSet {
  Subproblem values;
  int member[kMaxWorkingSet];     // positions among the samples of the two classes
  int slot[kMaxWorkingSet];       // the rows of the cache that hold their kernel values
  bool fresh[kMaxWorkingSet];     // whether that row has yet to be computed
  double before[kMaxWorkingSet];  // the weights at the start of the round
  int size;                       // zero once the machine is finished
  int max_steps;
  double tolerance;

  int steps;  // that were taken
};

// The largest value that a Crew has seen, and where.
template <class Crew>
struct Best {
  using Real = typename Crew::Real;
  static constexpr double kNone = -1e300;

  BNMF_INLINE Best() : value(kNone), position(0.0) {}

  BNMF_INLINE void see(Real candidate, int at) {
    position = choose(candidate > value, Crew::positions(at), position);
    value = larger(candidate, value);
  }
  BNMF_INLINE int where(double largest) const {
    return static_cast<int>(Crew::max(choose(value < largest, Real(0.0), position)));
  }

  Real value;
  Real position;
};

template <class Real>
BNMF_INLINE Real curvature(Real diagonals, Real kernel) {
  return larger(diagonals - kernel * 2.0, Real(1e-12));
}

// Moves weight from a member with a low gradient to one with a high gradient, until no two differ
// by the tolerance. rows(i) gives the kernel values of member i, through load(t) and at(t).
template <class Crew, class Rows>
BNMF_INLINE int optimise(Subproblem& s, const WorkingSet& set, Rows& rows) {
  using Real = typename Crew::Real;
  const Real none = Real(Best<Crew>::kNone);
  const int size = set.size;
  int steps = 0;
  for (; steps < set.max_steps; ++steps) {
    Best<Crew> rising;
    Real falling = none;
    for (int t = Crew::first(); t < size; t += Crew::kStep) {
      const Real weight = Crew::load(s.weight + t);
      const Real gradient = Crew::load(s.gradient + t);
      rising.see(choose(weight < Crew::load(s.upper + t), gradient, none), t);
      falling = larger(falling, choose(weight > Crew::load(s.lower + t), -gradient, none));
    }
    const double highest = Crew::max(rising.value);
    if (highest + Crew::max(falling) < set.tolerance) break;
    const int i = rising.where(highest);
    const auto row_i = rows(i);

    Best<Crew> gain;
    for (int t = Crew::first(); t < size; t += Crew::kStep) {
      const Real rise = larger(highest - Crew::load(s.gradient + t), Real(0.0));
      const Real bend = curvature(Crew::load(s.diagonal + t) + s.diagonal[i], row_i.load(t));
      const auto can_fall = Crew::load(s.weight + t) > Crew::load(s.lower + t);
      gain.see(choose(can_fall, rise * rise / bend, none), t);
    }
    const int j = gain.where(Crew::max(gain.value));
    const auto row_j = rows(j);

    const double room_i = s.upper[i] - s.weight[i];
    const double room_j = s.weight[j] - s.lower[j];
    const double bend = curvature(s.diagonal[i] + s.diagonal[j], row_i.at(j));
    const double step = smaller((highest - s.gradient[j]) / bend, smaller(room_i, room_j));
    Crew::sync();
    if (Crew::item() == 0) {
      s.weight[i] = step < room_i ? s.weight[i] + step : s.upper[i];
      s.weight[j] = step < room_j ? s.weight[j] - step : s.lower[j];
    }
    for (int t = Crew::first(); t < size; t += Crew::kStep) {
      Crew::store(s.gradient + t,
                  Crew::load(s.gradient + t) - (row_i.load(t) - row_j.load(t)) * step);
    }
    Crew::sync();
  }
  return steps;
}

}  // namespace bnmf
