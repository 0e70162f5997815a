#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "base/range.h"
#include "base/watch.h"

namespace bnmf {

// The cores that this process may use, given its affinity and its container's quota.
int available_cores();

// Threads that live for one call, so a forked child never inherits a half-dead pool.
class Pool {
 public:
  Pool(int threads, Watch& watch);
  ~Pool();
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;

  int size() const { return static_cast<int>(helpers_.size()) + 1; }
  Watch& watch() const { return watch_; }

  // Calls task(thread) for every thread; the caller is thread 0. The first exception cancels the
  // watch, and is rethrown here when all have stopped.
  void on_each_thread(const std::function<void(int)>& task);

  // Calls task(item, thread) for the items 0 to count - 1, each on whichever thread is free.
  void for_each(std::int64_t count, const std::function<void(std::int64_t, int)>& task);

 private:
  void serve(int thread);
  void guard(const std::function<void()>& work);
  void stop();

  Watch& watch_;
  std::vector<std::thread> helpers_;
  const std::function<void(int)>* task_ = nullptr;
  std::mutex mutex_;
  std::condition_variable started_;
  std::condition_variable finished_;
  std::atomic<std::uint64_t> round_{0};
  std::atomic<int> busy_{0};
  std::exception_ptr failure_;
};

// Calls work(range) for even parts of 0 to `count`, on as many of `threads` as this many simple
// operations are worth. For steps that are too short to need a watch.
void in_parallel(int count, double operations, int threads, const std::function<void(Range)>& work);

}  // namespace bnmf
