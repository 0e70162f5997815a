#pragma once

#include <vector>

#include "data/data.h"
#include "data/partition.h"

namespace bnmf {

// The sums of counts that R has not summed, such as a fold or some of the samples. All workers must
// take them together.
class Sums {
 public:
  // Counts above `batch_cap` add only that much to the sums by batch.
  Sums(const Data& data, const Partition& partition, int batches, double batch_cap, Watch& watch,
       int threads = 1);

  // The same counts with these sums, which must outlive it.
  Data describe(Data data) const;

 private:
  std::vector<double> sample_totals_;
  std::vector<double> shared_;  // by feature; by feature and batch; the non-zeros
};

// About the 99th percentile of the non-zeros, and at least one. It does not depend on the
// partition.
float high_count(const Data& data, const Partition& partition, Watch& watch);

}  // namespace bnmf
