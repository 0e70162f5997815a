// Errors, memory and launches. Work goes to the default stream, in order.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <memory>
#include <vector>

#include "base/watch.h"

namespace bnmf::cuda {

constexpr int kWarp = 32;
constexpr int kBlock = 256;
constexpr int kWarpsPerBlock = kBlock / kWarp;
constexpr unsigned kAllLanes = 0xFFFFFFFF;

// Throws unless `status` is success.
void check(cudaError_t status);

// Makes a device current while it lives, and then puts back the one that other packages had chosen.
class DeviceScope {
 public:
  explicit DeviceScope(int device);
  ~DeviceScope();
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;

 private:
  int previous_ = 0;
};

double device_memory_available();
void require_device_memory(double needed);

// Waits for the device, and keeps noticing Ctrl-C.
void wait(Watch& watch);

// An array in device memory, which starts as zeros.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::size_t size) : size_(size) {
    if (size == 0) return;
    void* memory = nullptr;
    check(cudaMalloc(&memory, size * sizeof(T)));
    data_.reset(static_cast<T*>(memory));
    check(cudaMemsetAsync(memory, 0, size * sizeof(T)));
  }
  Buffer(const T* host, std::size_t size) : Buffer(size) { write(host, size); }
  explicit Buffer(const std::vector<T>& host) : Buffer(host.data(), host.size()) {}

  T* data() const { return data_.get(); }
  std::size_t size() const { return size_; }

  void write(const T* host, std::size_t count, std::size_t at = 0) {
    if (count > 0) check(cudaMemcpy(data() + at, host, count * sizeof(T), cudaMemcpyHostToDevice));
  }
  void read(T* host, std::size_t count, std::size_t at = 0) const {
    if (count > 0) check(cudaMemcpy(host, data() + at, count * sizeof(T), cudaMemcpyDeviceToHost));
  }
  std::vector<T> read() const {
    std::vector<T> host(size_);
    read(host.data(), size_);
    return host;
  }

 private:
  struct Free {
    void operator()(T* memory) const { cudaFree(memory); }
  };
  std::unique_ptr<T, Free> data_;
  std::size_t size_ = 0;
};

struct FreePinned {
  void operator()(void* memory) const {
    cudaStreamSynchronize(nullptr);  // a copy may still be reading it
    cudaFreeHost(memory);
  }
};

// An array on the host that the device can reach.
template <class T>
using Pinned = std::unique_ptr<T[], FreePinned>;

template <class T>
Pinned<T> pinned(std::size_t size) {
  void* memory = nullptr;
  check(cudaMallocHost(&memory, size * sizeof(T)));
  return Pinned<T>(static_cast<T*>(memory));
}

// Enough blocks for `items`, at `per_block` each, for each of `members`.
inline dim3 grid_for(std::size_t items, int per_block, int members = 1) {
  return {static_cast<unsigned>((items + per_block - 1) / per_block),
          static_cast<unsigned>(members)};
}

template <class T>
struct Exactly {
  using type = T;
};

// Runs blocks of kBlock threads, which thread_number() and warp_number() assume, or of `Threads`.
template <int Threads = kBlock, class... Parameters>
void launch(void (*kernel)(Parameters...), dim3 grid,
            typename Exactly<Parameters>::type... values) {
  if (grid.x == 0) return;
  void* pointers[] = {const_cast<void*>(static_cast<const void*>(&values))...};
  check(
      cudaLaunchKernel(reinterpret_cast<const void*>(kernel), grid, Threads, pointers, 0, nullptr));
}

__device__ inline std::size_t thread_number() {
  return static_cast<std::size_t>(blockIdx.x) * kBlock + threadIdx.x;
}
__device__ inline int warp_number() { return static_cast<int>(thread_number() / kWarp); }
__device__ inline int lane_number() { return static_cast<int>(threadIdx.x % kWarp); }
__device__ inline int member_number() { return static_cast<int>(blockIdx.y); }

}  // namespace bnmf::cuda
