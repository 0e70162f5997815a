// The forward and the backward pass of one sample. Its rows of W are copied once, transposed, so
// that every later loop runs along the sample's cells and fills its vectors whatever the rank.
#pragma once

#include "math/network_layers.h"

namespace bnmf {

template <class Crew, class T>
class Pass {
 public:
  // `position` is the sample's place in the batch.
  BNMF_INLINE Pass(const Network<T>& net, const MiniBatch<T>& batch, int position, T* scratch)
      : net_(net),
        batch_(batch),
        position_(position),
        size_(batch.start[position + 1] - batch.start[position]),
        cells_(padded(size_)),
        x_(scratch),
        w_(x_ + cells_),
        ratios_(w_ + line_offset(cells_, net.rank)),
        lines_(ratios_ + line_offset(cells_, 2 * net.layers + 2)),
        u_(theta(net.layers + 1)),
        spare_(u_ + net.rank),
        z_(spare_ + net.rank) {}

  BNMF_INLINE void forward() {
    gather();
    for (int l = 0; l < net_.layers; ++l) {
      share(l);
      if (net_.layer == Layer::kEm) {
        EmLayer<Crew, T>::forward(net_.rank, prior_, theta(l), g(l), theta(l + 1));
      } else {
        MirrorLayer<Crew, T>::forward(net_.rank, prior_, theta(l), g(l), theta(l + 1));
      }
      Crew::sync();
    }
    T* out = net_.proportions + line_offset(net_.rank, batch_.sample[position_]);
    for (int k = Crew::item(); k < net_.rank; k += Crew::kItems) out[k] = theta(net_.layers)[k];
  }

  BNMF_INLINE void backward() {
    for (int t = 0; t < size_; ++t) Crew::prefetch(cell_gradient(t), net_.rank + kPadding - 1);
    const bool counts = net_.loss == Loss::kCounts;
    const T loss = counts ? counts_loss() : head_loss();
    if (Crew::item() == 0) net_.losses[batch_.sample[position_]] = loss;
    Crew::sync();
    for (int l = net_.layers - 1; l >= 0; --l) {
      if (net_.layer == Layer::kEm) {
        EmLayer<Crew, T>::backward(net_.rank, theta(l), g(l), u_, v(l));
      } else {
        MirrorLayer<Crew, T>::backward(net_.rank, prior_, theta(l), g(l), theta(l + 1), u_, v(l));
      }
      Crew::sync();
      // s = -r (W v) / q takes the place of q, and u gains W's.
      for (int t = Crew::first(); t < cells_; t += Crew::kStep) {
        Crew::store(q(l) + t, -Crew::load(r(l) + t) * (product(v(l), t) / Crew::load(q(l) + t)));
      }
      Crew::sync();
      if (l == 0) break;
      project(q(l), spare_);
      for (int k = Crew::item(); k < net_.rank; k += Crew::kItems) u_[k] += spare_[k];
      Crew::sync();
    }
    scatter(net_.layers + static_cast<int>(counts));
  }

 private:
  using Real = typename Crew::Real;

  BNMF_INLINE T* w(int k) const { return w_ + line_offset(cells_, k); }
  BNMF_INLINE T* r(int l) const { return ratios_ + line_offset(cells_, 2 * l); }
  BNMF_INLINE T* q(int l) const { return r(l) + cells_; }
  BNMF_INLINE T* theta(int l) const { return lines_ + line_offset(net_.rank, 3 * l); }
  BNMF_INLINE T* g(int l) const { return theta(l) + net_.rank; }
  BNMF_INLINE T* v(int l) const { return g(l) + net_.rank; }
  BNMF_INLINE T* cell_gradient(int t) const {
    return net_.cell_gradients + line_offset(net_.rank, batch_.place[batch_.start[position_] + t]);
  }

  BNMF_INLINE void gather() {
    const int begin = batch_.start[position_];
    for (int at = begin; at < begin + size_; ++at) {
      Crew::prefetch(net_.weights + line_offset(net_.stride, batch_.feature[at]), net_.rank);
    }
    for (int t = Crew::item(); t < cells_; t += Crew::kItems) {
      // Spare cells repeat the first with a count of zero.
      const int at = begin + (t < size_ ? t : 0);
      const T* line = net_.weights + line_offset(net_.stride, batch_.feature[at]);
      x_[t] = t < size_ ? batch_.count[at] : 0;
      for (int k = 0; k < net_.rank; ++k) w(k)[t] = line[k] * net_.scale[k];
    }
    const auto rank = static_cast<T>(net_.rank);
    for (int k = Crew::item(); k < net_.rank; k += Crew::kItems) theta(0)[k] = 1 / rank;
    Crew::sync();
    unit_ = 1 / (total(x_) + static_cast<T>(net_.smoothing) * rank);
    prior_ = static_cast<T>(net_.smoothing) * unit_;
  }

  BNMF_INLINE T total(const T* values) const {
    Real sum = T{0};
    for (int t = Crew::lane(); t < cells_; t += Crew::kLanes) sum = sum + Crew::load(values + t);
    return Crew::sum(sum);
  }

  // W line, at the cells from t on.
  BNMF_INLINE Real product(const T* line, int t) const {
    Real sum = T{0};
    for (int k = 0; k < net_.rank; ++k) sum = sum + Crew::load(w(k) + t) * line[k];
    return sum;
  }

  // line = W' values.
  BNMF_INLINE void project(const T* values, T* line) const {
    for (int k = Crew::group(); k < net_.rank; k += Crew::kGroups) {
      Real terms = T{0};
      for (int t = Crew::lane(); t < cells_; t += Crew::kLanes) {
        terms = terms + Crew::load(w(k) + t) * Crew::load(values + t);
      }
      const T sum = Crew::sum(terms);
      if (Crew::lane() == 0) line[k] = sum;
    }
    Crew::sync();
  }

  // q = W theta, r = x / q and g = W'r.
  BNMF_INLINE void share(int l) const {
    for (int t = Crew::first(); t < cells_; t += Crew::kStep) {
      const Real mean = product(theta(l), t) + static_cast<T>(1e-30);
      Crew::store(q(l) + t, mean);
      Crew::store(r(l) + t, Crew::load(x_ + t) * unit_ / mean);
    }
    Crew::sync();
    project(r(l), g(l));
  }

  // The two losses leave their gradient at the last theta in u.
  BNMF_INLINE T head_loss() const {
    const int outputs = net_.outputs;
    for (int c = Crew::item(); c < outputs; c += Crew::kItems) {
      T sum = net_.head[net_.rank * outputs + c];
      for (int k = 0; k < net_.rank; ++k) sum += net_.head[k * outputs + c] * theta(net_.layers)[k];
      z_[c] = sum;
    }
    Crew::sync();
    T* error = net_.errors + line_offset(outputs, position_);
    const T loss = output_loss<Crew>(net_, batch_.sample[position_], z_, error);
    Crew::sync();
    for (int k = Crew::item(); k < net_.rank; k += Crew::kItems) {
      T sum = 0;
      for (int c = 0; c < outputs; ++c) sum += net_.head[k * outputs + c] * error[c];
      u_[k] = sum;
    }
    return loss;
  }

  // Its own gradient at W has the form of one more layer, with s = 0.
  BNMF_INLINE T counts_loss() const {
    const int l = net_.layers;
    const auto weight = static_cast<T>(net_.token_weight);
    share(l);
    for (int k = Crew::item(); k < net_.rank; k += Crew::kItems) {
      u_[k] = -weight / unit_ * g(l)[k];
      v(l)[k] = -weight / unit_ * theta(l)[k];
    }
    for (int t = Crew::first(); t < cells_; t += Crew::kStep) {
      Crew::store(x_ + t, Crew::load(x_ + t) * logarithm(Crew::load(q(l) + t)));
      Crew::store(q(l) + t, Real(T{0}));
    }
    Crew::sync();
    return -weight * total(x_);
  }

  // The gradient at log W is W times the sum over the levels of r v' + s theta'.
  BNMF_INLINE void scatter(int levels) const {
    for (int t = Crew::first(); t < cells_; t += Crew::kStep) {
      for (int k = 0; k < net_.rank; ++k) {
        Real direct = T{0};
        Real indirect = T{0};
        for (int l = 0; l < levels; ++l) {
          direct = direct + Crew::load(r(l) + t) * v(l)[k];
          indirect = indirect + Crew::load(q(l) + t) * theta(l)[k];
        }
        Crew::store(w(k) + t, Crew::load(w(k) + t) * (direct + indirect));
      }
    }
    Crew::sync();
    for (int k = Crew::group(); k < net_.rank; k += Crew::kGroups) {
      const T sum = total(w(k));
      if (Crew::lane() == 0) net_.sample_gradients[line_offset(net_.rank, position_) + k] = sum;
    }
    for (int t = Crew::item(); t < size_; t += Crew::kItems) {
      T* line = cell_gradient(t);
      for (int k = 0; k < net_.rank; ++k) line[k] = w(k)[t];
    }
  }

  const Network<T>& net_;
  const MiniBatch<T>& batch_;
  int position_;
  int size_;
  int cells_;
  T* x_;
  T* w_;
  T* ratios_;
  T* lines_;
  T* u_;
  T* spare_;
  T* z_;
  T unit_ = 0;  // 1 / (n + cK)
  T prior_ = 0;
};

}  // namespace bnmf
