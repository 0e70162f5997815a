#include <algorithm>
#include <vector>

#include "base/cuda/work_group.cuh"
#include "data/cuda/device_counts.cuh"
#include "markers/cuda/cell_sums.h"

namespace bnmf::cuda {
namespace {

constexpr int kLanesPerCell = 4;
constexpr int kTile = kBlock / kLanesPerCell;  // cells
constexpr int kLinesPerThread = kWarp / kWarpsPerBlock;
constexpr int kSquare = kWarp * kWarp;
constexpr int kMostBlocks = 256;  // beyond one for each square

struct CellPass {
  const float* theta;
  const int* batch;
  int rank;
  int stride;
  int batches;
  const Cell* cells = nullptr;
  int count = 0;
  Squaring squaring = Squaring::kNone;
  const double* given = nullptr;  // w and then the factors, on the host
  double* parts = nullptr;        // a square for each block
  unsigned* ended = nullptr;      // blocks of each square
  double* found = nullptr;        // on the host
};

// The last block of a square to end adds up all their parts, in their order.
__device__ inline void join_parts(const CellPass& pass, const double (&sums)[kLinesPerThread]) {
  __shared__ bool is_last;
  const unsigned square = blockIdx.y * gridDim.z + blockIdx.z;
  const int first = WorkGroup<float>::subgroup() * kLinesPerThread;
  double* parts = pass.parts + line_offset(kSquare, square * gridDim.x) + lane_number();
  for (int u = 0; u < kLinesPerThread; ++u)
    parts[blockIdx.x * kSquare + (first + u) * kWarp] = sums[u];
  __threadfence();
  __syncthreads();
  if (threadIdx.x == 0) is_last = atomicInc(pass.ended + square, gridDim.x - 1) == gridDim.x - 1;
  __syncthreads();
  if (!is_last) return;
  double totals[kLinesPerThread] = {};
#pragma unroll 8
  for (unsigned part = 0; part < gridDim.x; ++part) {
    for (int u = 0; u < kLinesPerThread; ++u)
      totals[u] += __ldcg(parts + part * kSquare + (first + u) * kWarp);
  }
  for (int u = 0; u < kLinesPerThread; ++u) {
    const unsigned line = blockIdx.y * kWarp + first + u;
    pass.found[(line * gridDim.z + blockIdx.z) * kWarp + lane_number()] = totals[u];
  }
}

// Every line of the result is a weighted sum of theta, so the whole is one product of matrices.
// Block (x, y, z) has a part of the cells, and the square of it at lines y and components z.
template <class T>
__global__ void add_cells(CellPass pass) {
  __shared__ T given[kMaxRank + CellSums::kMostBatches];
  // Padded, so that the cells of a warp write to different banks.
  alignas(16) __shared__ T weights[kTile][kWarp + kLanesPerCell];
  __shared__ float thetas[kTile][kWarp + kLanesPerCell];
  for (int at = WorkGroup<T>::item(); at < pass.rank + pass.batches; at += kBlock)
    given[at] = static_cast<T>(pass.given[at]);
  const int own = WorkGroup<T>::item() / kLanesPerCell;
  const int lane = WorkGroup<T>::item() % kLanesPerCell;
  const int first = WorkGroup<T>::subgroup() * kLinesPerThread;
  double sums[kLinesPerThread] = {};
  for (std::int64_t tile = blockIdx.x; tile * kTile < pass.count; tile += gridDim.x) {
    const Cell cell = tile * kTile + own < pass.count ? pass.cells[tile * kTile + own] : Cell{0, 0};
    const float* theta = pass.theta + line_offset(pass.stride, cell.other);
    const int b = pass.batches > 1 ? pass.batch[cell.other] : 0;
    __syncthreads();
    T mean = 0;
#pragma unroll 8
    for (int k = lane; k < pass.rank; k += kLanesPerCell) mean += theta[k] * given[k];
    for (int distance = kLanesPerCell / 2; distance > 0; distance /= 2)
      mean += __shfl_xor_sync(kAllLanes, mean, distance);
    mean = larger(mean, static_cast<T>(kLeastMean));
    const T ratio = cell.count / mean;
    const T weight = pass.squaring == Squaring::kMeat ? ratio * (ratio - 2 * given[pass.rank + b])
                                                      : ratio / mean;
    for (int at = lane; at < kWarp; at += kLanesPerCell) {
      const int line = static_cast<int>(blockIdx.y) * kWarp + at;
      const int k = static_cast<int>(blockIdx.z) * kWarp + at;
      weights[own][at] = line == 0                   ? ratio
                         : line <= pass.rank         ? weight * theta[line - 1]
                         : line == pass.rank + 1 + b ? weight * mean
                                                     : 0;
      thetas[own][at] = k < pass.rank ? theta[k] : 0;
    }
    __syncthreads();
    T of_tile[kLinesPerThread] = {};
    for (int t = 0; t < kTile; ++t) {
      for (int u = 0; u < kLinesPerThread; ++u)
        of_tile[u] += weights[t][first + u] * thetas[t][lane_number()];
    }
    for (int u = 0; u < kLinesPerThread; ++u) sums[u] += of_tile[u];
  }
  join_parts(pass, sums);
}

struct EndStream {
  void operator()(cudaStream_t stream) const { cudaStreamDestroy(stream); }
};

class DeviceCellSums final : public CellSums {
 public:
  DeviceCellSums(const Theta& theta, const int* batch, int batches, Hardware hardware)
      : scope_(hardware.gpu),
        device_(hardware.gpu),
        theta_(theta.values.size()),
        batch_(batch, theta.samples),
        shared_{theta_.data(), batch_.data(), theta.rank, theta.stride, batches},
        down_(round_up(1 + theta.rank + (batches > 1 ? batches : 0), kWarp) / kWarp),
        across_(round_up(theta.rank, kWarp) / kWarp),
        threads_(hardware.threads) {}

  void send(const Theta& theta) override { theta_.write(theta.values.data(), theta_.size()); }

  void take(int thread, const Observations& seen, bool precise) override {
    check(cudaSetDevice(device_));
    OfThread& own = threads_[thread];
    if (!own.stream) open(own);
    if (own.cells.size() < seen.sample.size()) {
      const std::size_t room = seen.sample.size() + seen.sample.size() / 4;
      own.packed = pinned<Cell>(room);
      own.cells = Buffer<Cell>(room);
    }
    for (int t = 0; t < seen.size(); ++t)
      own.packed[t] = {seen.sample[t], static_cast<float>(seen.count[t])};
    check(cudaMemcpyAsync(own.cells.data(), own.packed.get(), sizeof(Cell) * seen.size(),
                          cudaMemcpyHostToDevice, own.stream.get()));
    own.count = seen.size();
    own.precise = precise;
  }

  Found add_up(int thread, Squaring squaring, const double* w, const double* factors) override {
    const OfThread& own = threads_[thread];
    CellPass pass = shared_;
    pass.cells = own.cells.data();
    pass.count = own.count;
    pass.squaring = squaring;
    pass.given = own.given.get();
    pass.parts = own.parts.data();
    pass.ended = own.ended.data();
    pass.found = own.found.get();
    std::copy_n(factors, pass.batches, std::copy_n(w, pass.rank, own.given.get()));
    const int down = squaring == Squaring::kNone ? 1 : down_;
    const int parts = 1 + std::min(own.count / (4 * kTile), kMostBlocks / (down * across_));
    void* argument = &pass;
    check(cudaLaunchKernel(
        reinterpret_cast<const void*>(own.precise ? add_cells<double> : add_cells<float>),
        dim3(parts, down, across_), kBlock, &argument, 0, own.stream.get()));
    check(cudaStreamSynchronize(own.stream.get()));
    return {pass.found, across_ * kWarp, down * kWarp};
  }

 private:
  struct OfThread {
    std::unique_ptr<CUstream_st, EndStream> stream;
    Pinned<double> given, found;
    Pinned<Cell> packed;
    Buffer<Cell> cells;
    Buffer<double> parts;
    Buffer<unsigned> ended;
    int count = 0;
    bool precise = false;
  };

  void open(OfThread& own) const {
    const std::size_t squares = line_offset(down_, across_);
    own.given = pinned<double>(shared_.rank + shared_.batches);
    own.found = pinned<double>(squares * kSquare);
    own.parts = Buffer<double>((squares + kMostBlocks) * kSquare);
    own.ended = Buffer<unsigned>(squares);
    cudaStream_t stream = nullptr;
    check(cudaStreamCreate(&stream));
    own.stream.reset(stream);
  }

  DeviceScope scope_;
  int device_;
  Buffer<float> theta_;
  Buffer<int> batch_;
  CellPass shared_;
  int down_, across_;  // squares of the result
  std::vector<OfThread> threads_;
};

}  // namespace

std::unique_ptr<CellSums> make_cell_sums(const Theta& theta, const int* batch, int batches,
                                         Hardware hardware) {
  return std::make_unique<DeviceCellSums>(theta, batch, batches, hardware);
}

}  // namespace bnmf::cuda
