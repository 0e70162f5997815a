// Cuts the lines of a sparse matrix into runs, and orders them for the GPU's caches.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <vector>

namespace bnmf::cuda {

constexpr int kRunLength = 256;

// Beyond one run for each line.
constexpr double kMostRunsPerCell = 1.25 / kRunLength;

// Up to kRunLength cells of one line: the work of one warp.
struct alignas(16) Run {
  int line;
  int begin;
  int size;
  int slot;  // where its result goes. A line's slots are side by side
};

struct Runs {
  std::vector<Run> list;
  std::vector<int> first;  // each line's first slot, and one past the last
};

// Rounded up by less than a quarter, so that lines of like size have the same number.
inline int runs_for(std::int64_t cells) {
  const auto fewest = static_cast<int>((cells + kRunLength - 1) / kRunLength);
  int step = 1;
  while (fewest > 8 * step) step *= 2;
  return (fewest + step - 1) / step * step;
}

// The same run of such lines covers about the same stretch of the other axis. They are listed
// together, so that the warps of a block find each other's weights in the first cache.
inline Runs cut_runs(const int* start, int lines) {
  Runs runs{{}, {0}};
  std::map<int, std::vector<int>, std::greater<>> lines_by_runs;
  for (int line = 0; line < lines; ++line) {
    const int count = runs_for(start[line + 1] - start[line]);
    runs.first.push_back(runs.first.back() + count);
    lines_by_runs[count].push_back(line);
  }
  runs.list.reserve(runs.first.back());
  constexpr std::int64_t kGrain = 32;  // cells, so that only a line's last step leaves lanes idle
  for (const auto& [count, alike] : lines_by_runs) {
    for (int run = 0; run < count; ++run) {
      for (const int line : alike) {
        const std::int64_t cells = start[line + 1] - start[line];
        const std::int64_t grains = (cells + kGrain - 1) / kGrain;
        const auto begin = static_cast<int>(grains * run / count * kGrain);
        const auto end = static_cast<int>(std::min(grains * (run + 1) / count * kGrain, cells));
        runs.list.push_back({line, start[line] + begin, end - begin, runs.first[line] + run});
      }
    }
  }
  return runs;
}

}  // namespace bnmf::cuda
