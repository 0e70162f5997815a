#include "markers/lines.h"

#include <algorithm>
#include <cstring>
#include <functional>

namespace bnmf {
namespace {

constexpr int kRun = 8;  // a stride is a multiple of it

template <class T>
void copy_lines(const Theta& theta, const std::vector<int>& samples, Aligned<T>& to) {
  constexpr std::size_t kAhead = 16;
  const int stride = theta.stride;
  if (to.size() < line_offset(stride, samples.size()))
    to = Aligned<T>(line_offset(stride, samples.size() + samples.size() / 4));
  for (std::size_t t = 0; t < samples.size(); ++t) {
    const float* later = theta.line(samples[std::min(t + kAhead, samples.size() - 1)]);
    for (int k = 0; k < stride; k += kRun) {
      __builtin_prefetch(later + k);
      float run[kRun];
      std::memcpy(run, theta.line(samples[t]) + k, sizeof(run));
      std::copy_n(run, kRun, &to[line_offset(stride, t) + k]);
    }
  }
}

}  // namespace

Theta::Theta(int components, int count)
    : rank(components),
      stride(cpu::line_stride(rank)),
      samples(count),
      values(line_offset(stride, samples)) {}

Lines::Lines(const Theta& theta)
    : theta_(theta),
      quick_(cpu::widest_line_kernels<float>()),
      exact_(cpu::widest_line_kernels<double>()) {}

void Lines::gather(const std::vector<int>& samples, bool precise) {
  precise_ = precise;
  precise ? copy_lines(theta_, samples, doubles_) : copy_lines(theta_, samples, floats_);
}

template <class Use>
void Lines::with_tile(Range tile, Use use) const {
  const std::size_t at = line_offset(theta_.stride, tile.begin);
  const int count = tile.end - tile.begin;
  if (precise_) {
    use(exact_, cpu::LineTile<double>{&doubles_[at], count, theta_.rank, theta_.stride});
  } else {
    use(quick_, cpu::LineTile<float>{&floats_[at], count, theta_.rank, theta_.stride});
  }
}

void Lines::multiply(Range tile, const double* w, double* out) const {
  with_tile(tile, [&](const auto& kernels, auto own) { kernels.multiply(own, w, out); });
}

void Lines::add(Range tile, const double* weight, double* sum) const {
  with_tile(tile, [&](const auto& kernels, auto own) { kernels.add(own, weight, sum); });
}

void Lines::scatter(Range tile, const double* weight, const int* to, double* sums) const {
  with_tile(tile, [&](const auto& kernels, auto own) { kernels.scatter(own, weight, to, sums); });
}

void Lines::add_squares(Range tile, const double* weight, double* square) const {
  with_tile(tile, [&](const auto& kernels, auto own) {
    kernels.add_products(own, own.lines, weight, square);
  });
}

void Lines::subtract_products(const double* a, const double* b, int count, const double* weight,
                              double* square) const {
  cpu::for_tiles({0, count}, [&](Range tile) {
    double negative[cpu::kTileLines];
    std::transform(weight + tile.begin, weight + tile.end, negative, std::negate());
    const std::size_t at = line_offset(theta_.stride, tile.begin);
    const int size = tile.end - tile.begin;
    exact_.add_products({a + at, size, theta_.rank, theta_.stride}, b + at, negative, square);
    exact_.add_products({b + at, size, theta_.rank, theta_.stride}, a + at, negative, square);
  });
}

}  // namespace bnmf
