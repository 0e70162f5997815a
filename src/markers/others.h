// Theta as all the features but one part would have it. To the sweep that part belongs to one more
// component, which has nothing else. So one engine and one copy of the counts serve every part.
#pragma once

#include <memory>

#include "base/pool.h"
#include "markers/lines.h"
#include "markers/markers.h"
#include "sweep/backend.h"

namespace bnmf {

class Others {
 public:
  Others(const MarkerProblem& problem, Hardware hardware, Watch& watch);

  void place(int part);
  void read(int part, Pool& pool, Theta& theta) const;

 private:
  std::vector<double> inverse_norms(int part, double least) const;

  const MarkerProblem& problem_;
  Problem placing_;
  std::vector<double> known_;
  std::unique_ptr<Backend> backend_;
  std::unique_ptr<Engine> engine_;
  Aligned<float> margins_;
};

}  // namespace bnmf
