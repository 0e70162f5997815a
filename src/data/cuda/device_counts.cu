#include <algorithm>
#include <future>
#include <numeric>

#include "base/pool.h"
#include "data/cuda/device_counts.cuh"

namespace bnmf::cuda {
namespace {

constexpr int kCursors = 1 << 24;

// The transposition is a counting sort. Each block has a slab of samples and a cursor for every
// feature. A sample holds a feature once, so its cells can be placed side by side.
struct Slabs {
  const Cell* cells;
  const int* start;         // of each sample
  const int* first_sample;  // of each slab
  int* cursors;             // slabs by features
  int features;
};

__global__ void count_features(Slabs slabs) {
  int* cursors = slabs.cursors + line_offset(slabs.features, blockIdx.x);
  const std::size_t begin = slabs.start[slabs.first_sample[blockIdx.x]];
  const std::size_t end = slabs.start[slabs.first_sample[blockIdx.x + 1]];
  for (std::size_t at = begin + threadIdx.x; at < end; at += kBlock) {
    atomicAdd(cursors + slabs.cells[at].other, 1);
  }
}

__global__ void offset_cursors(Slabs slabs, int count, int* sizes) {
  const std::size_t feature = thread_number();
  if (feature >= static_cast<std::size_t>(slabs.features)) return;
  int total = 0;
  for (int slab = 0; slab < count; ++slab) {
    int& cursor = slabs.cursors[line_offset(slabs.features, slab) + feature];
    const int size = cursor;
    cursor = total;
    total += size;
  }
  sizes[feature + 1] = total;
}

__global__ void place_cells(Slabs slabs, const int* feature_start, Cell* transposed,
                            int* position) {
  int* cursors = slabs.cursors + line_offset(slabs.features, blockIdx.x);
  for (int j = slabs.first_sample[blockIdx.x]; j < slabs.first_sample[blockIdx.x + 1]; ++j) {
    const std::size_t begin = slabs.start[j];
    const std::size_t end = slabs.start[j + 1];
    for (std::size_t at = begin + threadIdx.x; at < end; at += kBlock) {
      const Cell cell = slabs.cells[at];
      const int to = feature_start[cell.other] + cursors[cell.other]++;
      transposed[to] = {j, cell.count};
      if (position != nullptr) position[to] = static_cast<int>(at);
    }
    __syncthreads();
  }
}

}  // namespace

DeviceCounts::DeviceCounts(const Counts& counts, Order order, int threads, Watch& watch,
                           Cuts* cuts) {
  Cuts once;
  if (cuts == nullptr) cuts = &once;
  if (order == Order::kWithPositions) features_.position = Buffer<int>(counts.non_zeros);
  std::future<void> cutting = std::async([&] {
    if (cuts->samples.first.empty()) cuts->samples = cut_strips(counts.start, counts.samples);
  });
  upload(counts, threads, watch);
  if (order != Order::kNone) transpose(counts, cuts->features, watch);
  cutting.get();
  samples_.take(cuts->samples);
}

double DeviceCounts::most_strips(const Counts& counts) {
  return kMostStripsPerCell * counts.non_zeros + std::max(counts.features, counts.samples);
}

double DeviceCounts::bytes(const Counts& counts) {
  return 2.0 * sizeof(Cell) * counts.non_zeros + 2 * (sizeof(Strip) + 12) * most_strips(counts) +
         4.0 * kCursors;
}

void DeviceCounts::Lines::take(const Strips& host) {
  strips = Buffer<Strip>(host.list);
  first_strip = Buffer<int>(host.first);
}

// Threads pack a chunk into one half of some pinned memory while the other half is on its way.
// Pinning is slow, so a chunk is a small part of the counts.
void DeviceCounts::upload(const Counts& counts, int threads, Watch& watch) {
  samples_.cells = Buffer<Cell>(counts.non_zeros);
  const int chunk = std::clamp(counts.non_zeros / 64, 1 << 16, 1 << 21);
  const Pinned<Cell> halves = pinned<Cell>(line_offset(chunk, 2));
  Pool pool(useful_threads(0.5 * counts.non_zeros, threads), watch);
  for (int at = 0, half = 0; at < counts.non_zeros; half = 1 - half) {
    const int size = std::min(chunk, counts.non_zeros - at);
    Cell* cells = halves.get() + line_offset(chunk, half);
    pool.on_each_thread([&, feature = counts.feature + at, value = counts.value + at](int thread) {
      const Range part = even_part(size, thread, pool.size());
      for (int t = part.begin; t < part.end; ++t)
        cells[t] = {feature[t], static_cast<float>(value[t])};
    });
    wait(watch);
    check(cudaMemcpyAsync(samples_.cells.data() + at, cells, sizeof(Cell) * size,
                          cudaMemcpyHostToDevice));
    at += size;
  }
}

void DeviceCounts::transpose(const Counts& counts, Strips& strips, Watch& watch) {
  const int count = std::clamp(kCursors / counts.features, 1, std::min(1024, counts.samples));
  std::vector<int> first(count + 1);
  for (int slab = 0; slab < count; ++slab) first[slab + 1] = balanced_part(counts, slab, count).end;
  const Buffer<int> first_sample(first);
  const Buffer<int> start(counts.start, static_cast<std::size_t>(counts.samples) + 1);
  const Buffer<int> cursors(line_offset(counts.features, count));
  const Slabs slabs{samples_.cells.data(), start.data(), first_sample.data(), cursors.data(),
                    counts.features};

  Buffer<int> feature_start(static_cast<std::size_t>(counts.features) + 1);
  launch(count_features, count, slabs);
  launch(offset_cursors, grid_for(counts.features, kBlock), slabs, count, feature_start.data());
  std::vector<int> offsets = feature_start.read();
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  feature_start.write(offsets.data(), offsets.size());

  features_.cells = Buffer<Cell>(counts.non_zeros);
  launch(place_cells, count, slabs, feature_start.data(), features_.cells.data(),
         features_.position.data());
  if (strips.first.empty()) strips = cut_strips(offsets.data(), counts.features);
  features_.take(strips);
  wait(watch);
}

}  // namespace bnmf::cuda
