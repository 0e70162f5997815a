#include <utility>

#include "data/cuda/device_counts.cuh"
#include "spectrum/cuda/spectrum.h"

namespace bnmf::cuda {
namespace {

inline __device__ double warp_sum(double value) {
  for (int distance = kWarp / 2; distance > 0; distance /= 2) {
    value += __shfl_xor_sync(kAllLanes, value, distance);
  }
  return value;
}

__global__ void scale_vector(const double* x, const double* scale, int size, double* out) {
  const std::size_t i = thread_number();
  if (i < static_cast<std::size_t>(size)) out[i] = x[i] * scale[i];
}

__global__ void dot_strips(StripsView view, const double* x, double* sums) {
  if (warp_number() >= view.count) return;
  const Strip strip = view.strips[warp_number()];
  double sum = 0;
  for (int at = lane_number(); at < strip.size; at += kWarp) {
    const Cell cell = view.cells[strip.begin + at];
    sum += cell.count * x[cell.other];
  }
  sum = warp_sum(sum);
  if (lane_number() == 0) sums[strip.slot] = sum;
}

__global__ void sum_lines(const int* first_strip, const double* sums, const double* scale,
                          int lines, double* out) {
  const std::size_t line = thread_number();
  if (line >= static_cast<std::size_t>(lines)) return;
  double sum = 0;
  for (int strip = first_strip[line]; strip < first_strip[line + 1]; ++strip) sum += sums[strip];
  out[line] = sum * scale[line];
}

// A block for each column, and a result for each of its warps.
__global__ void dot_columns(const double* columns, int rows, double* parts) {
  const double* own = columns + line_offset(rows, blockIdx.x);
  const double* last = columns + line_offset(rows, gridDim.x - 1);
  double sum = 0;
  for (std::size_t i = threadIdx.x; i < static_cast<std::size_t>(rows); i += kBlock)
    sum += own[i] * last[i];
  sum = warp_sum(sum);
  if (lane_number() == 0) parts[warp_number()] = sum;
}

__global__ void sum_columns(const double* columns, int rows, int count, const double* weights,
                            double* out) {
  const std::size_t i = thread_number();
  if (i >= static_cast<std::size_t>(rows)) return;
  double sum = 0;
  for (int k = 0; k < count; ++k) sum += columns[line_offset(rows, k) + i] * weights[k];
  out[i] = sum;
}

const Counts& with_room(const ScaledCounts& matrix) {
  require_device_memory(DeviceCounts::bytes(matrix.counts) +
                        8 * DeviceCounts::most_strips(matrix.counts) + 32.0 * matrix.far());
  return matrix.counts;
}

class DeviceKrylov final : public Krylov {
 public:
  DeviceKrylov(const ScaledCounts& matrix, Hardware hardware, Watch& watch)
      : scope_(hardware.gpu),
        counts_(with_room(matrix), DeviceCounts::Order::kByFeature, hardware.threads, watch),
        rows_(matrix.near()),
        near_{matrix.features_near() ? Axis::kFeatures : Axis::kSamples,
              Buffer<double>(matrix.near_scale(), rows_), Buffer<double>(rows_)},
        far_{matrix.features_near() ? Axis::kSamples : Axis::kFeatures,
             Buffer<double>(matrix.far_scale(), matrix.far()), Buffer<double>(matrix.far())},
        strip_sums_(std::max(counts_.along(near_.axis).count, counts_.along(far_.axis).count)) {}

  void grow(int columns) override {
    require_device_memory(8.0 * rows_ * columns);
    const Buffer<double> old = std::exchange(basis_, Buffer<double>(line_offset(rows_, columns)));
    if (old.size() > 0) {
      check(cudaMemcpy(basis_.data(), old.data(), old.size() * sizeof(double),
                       cudaMemcpyDeviceToDevice));
    }
    small_ = Buffer<double>(line_offset(kWarpsPerBlock, columns));
  }

  void write(int column, const double* values) override {
    basis_.write(values, rows_, line_offset(rows_, column));
  }

  void read(int column, double* values) override {
    basis_.read(values, rows_, line_offset(rows_, column));
  }

  void read_far(int column, double* values) override {
    cross(near_, at(column), far_, far_.work.data());
    far_.work.read(values, far_.work.size());
  }

  void multiply(int column) override {
    cross(near_, at(column), far_, far_.work.data());
    cross(far_, far_.work.data(), near_, at(column + 1));
  }

  std::vector<double> dots(Range columns) override {
    std::vector<double> sums(columns.end - columns.begin);
    launch(dot_columns, columns.end - columns.begin, at(columns.begin), rows_, small_.data());
    std::vector<double> parts(sums.size() * kWarpsPerBlock);
    small_.read(parts.data(), parts.size());
    for (std::size_t k = 0; k < parts.size(); ++k) sums[k / kWarpsPerBlock] += parts[k];
    return sums;
  }

  void combine(Range columns, const double* weights, int to) override {
    small_.write(weights, columns.end - columns.begin);
    launch(sum_columns, grid_for(rows_, kBlock), at(columns.begin), rows_,
           columns.end - columns.begin, small_.data(), at(to));
  }

 private:
  struct Edge {
    Axis axis;
    Buffer<double> scale;
    Buffer<double> work;
  };

  double* at(int column) const { return basis_.data() + line_offset(rows_, column); }

  // One product with Y or its transpose.
  void cross(const Edge& from, const double* x, const Edge& to, double* out) {
    const int size = static_cast<int>(from.scale.size());
    const int lines = static_cast<int>(to.scale.size());
    const StripsView strips = counts_.along(to.axis);
    launch(scale_vector, grid_for(size, kBlock), x, from.scale.data(), size, from.work.data());
    launch(dot_strips, grid_for(strips.count, kWarpsPerBlock), strips, from.work.data(),
           strip_sums_.data());
    launch(sum_lines, grid_for(lines, kBlock), strips.first_strip, strip_sums_.data(),
           to.scale.data(), lines, out);
  }

  DeviceScope scope_;
  DeviceCounts counts_;
  int rows_;
  Edge near_;
  Edge far_;
  Buffer<double> strip_sums_;
  Buffer<double> basis_;
  Buffer<double> small_;  // weights, or parts of dot products
};

}  // namespace

std::unique_ptr<Krylov> make_krylov(const ScaledCounts& matrix, Hardware hardware, Watch& watch) {
  return std::make_unique<DeviceKrylov>(matrix, hardware, watch);
}

}  // namespace bnmf::cuda
