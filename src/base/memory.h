#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace bnmf {

// Bytes that this process can still take, within its container's limit.
double host_memory_available();

// Throws a "memory" error, which names `place`, unless `needed` bytes fit in `available`.
void require_memory(double needed, double available, const std::string& place);

void require_host_memory(double needed);

constexpr std::size_t kHugePage = std::size_t{2} << 20;

// Memory that has not been touched yet then takes far fewer page faults.
void prefer_huge_pages(void* data, std::size_t bytes);

template <class T>
void reserve_large(std::vector<T>& values, std::size_t size) {
  values.reserve(size);
  prefer_huge_pages(values.data(), size * sizeof(T));
}

void* allocate_aligned(std::size_t bytes);
void free_aligned(void* data, std::size_t bytes);

// Starts every array on a cache line, so that no vector load straddles two. Large arrays ask for
// huge pages, since sweeps read them in no order.
template <class T>
struct AlignedAllocator {
  using value_type = T;

  AlignedAllocator() = default;
  template <class U>
  explicit AlignedAllocator(const AlignedAllocator<U>& /*other*/) {}

  T* allocate(std::size_t n) { return static_cast<T*>(allocate_aligned(n * sizeof(T))); }
  void deallocate(T* data, std::size_t n) { free_aligned(data, n * sizeof(T)); }
  bool operator==(const AlignedAllocator& /*other*/) const { return true; }
  bool operator!=(const AlignedAllocator& /*other*/) const { return false; }
};

template <class T>
using Aligned = std::vector<T, AlignedAllocator<T>>;

}  // namespace bnmf
