#include "markers/rows.h"

namespace bnmf {

void count_rows(const Counts& counts, const int* row, int* start, Watch& watch) {
  int kept = start[0] = 0;
  for (int j = 0; j < counts.samples; ++j) {
    for (int at = counts.start[j]; at < counts.start[j + 1]; ++at)
      kept += row[counts.feature[at]] >= 0;
    start[j + 1] = kept;
    watch.check();
  }
}

void copy_rows(const Counts& counts, const int* row, const int* start, int* feature, double* value,
               Watch& watch) {
  for (int j = 0; j < counts.samples; ++j) {
    // No branch could be predicted, so what is left out is written too, and then overwritten.
    for (int at = counts.start[j], to = start[j], end = start[j + 1]; to < end; ++at) {
      const int place = row[counts.feature[at]];
      feature[to] = place;
      value[to] = counts.value[at];
      to += place >= 0;
    }
    watch.check();
  }
}

}  // namespace bnmf
