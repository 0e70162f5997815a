#pragma once

#include <algorithm>
#include <cstring>
#include <memory>

#include "base/memory.h"
#include "base/pool.h"

namespace bnmf {

// Aligned bytes that start as zeros. The system clears each page when it is first touched, which
// takes longer than most passes over it, so the pool's threads share that work.
class Zeros {
 public:
  Zeros(std::size_t bytes, Pool& pool)
      : data_(bytes > 0 ? static_cast<char*>(allocate_aligned(bytes)) : nullptr, Free{bytes}) {
    const auto pages = static_cast<std::int64_t>((bytes + kHugePage - 1) / kHugePage);
    const auto clear = [&](std::int64_t page, int /*thread*/) {
      const std::size_t at = page * kHugePage;
      std::memset(data_.get() + at, 0, std::min(kHugePage, bytes - at));
    };
    if (pages == 1) clear(0, 0);
    if (pages > 1) pool.for_each(pages, clear);
  }

  // Null if there are no bytes.
  void* data() const { return data_.get(); }

 private:
  struct Free {
    std::size_t bytes;
    void operator()(char* data) const { free_aligned(data, bytes); }
  };

  std::unique_ptr<char, Free> data_;
};

}  // namespace bnmf
