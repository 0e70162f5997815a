#pragma once

#include <cstddef>
#include <new>
#include <string>
#include <vector>

namespace bnmf {

// Bytes that this process can still take, within its container's limit.
double host_memory_available();

// Throws a "memory" error, which names `place`, unless `needed` bytes fit in `available`.
void require_memory(double needed, double available, const std::string& place);

void require_host_memory(double needed);

// Starts every array on a cache line, so that no vector load straddles two.
template <class T>
struct CacheLineAllocator {
  using value_type = T;
  static constexpr std::align_val_t kAlignment{64};

  CacheLineAllocator() = default;
  template <class U>
  explicit CacheLineAllocator(const CacheLineAllocator<U>& /*other*/) {}

  T* allocate(std::size_t n) { return static_cast<T*>(::operator new(n * sizeof(T), kAlignment)); }
  void deallocate(T* data, std::size_t /*n*/) { ::operator delete(data, kAlignment); }
  bool operator==(const CacheLineAllocator& /*other*/) const { return true; }
  bool operator!=(const CacheLineAllocator& /*other*/) const { return false; }
};

template <class T>
using Aligned = std::vector<T, CacheLineAllocator<T>>;

}  // namespace bnmf
