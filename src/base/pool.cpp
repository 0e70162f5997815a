#include "base/pool.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <string>
#include <system_error>
#include <utility>

#ifdef __linux__
#include <sched.h>
#endif

#include "base/error.h"
#include "base/limits.h"

namespace bnmf {
namespace {

// The steps of a sweep follow each other faster than a sleeping thread wakes.
template <class Ready>
bool spin_until(Ready ready) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(2);
  while (!ready()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::yield();
  }
  return true;
}

}  // namespace

int available_cores() {
  int cores = static_cast<int>(std::thread::hardware_concurrency());
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0) cores = CPU_COUNT(&allowed);
  cores = static_cast<int>(std::min<double>(cores, std::ceil(group_cores())));
#endif
  return std::max(cores, 1);
}

Pool::Pool(int threads, Watch& watch) : watch_(watch) {
  helpers_.reserve(threads);
  try {
    for (int thread = 1; thread < threads; ++thread) {
      helpers_.emplace_back(&Pool::serve, this, thread);
    }
  } catch (const std::system_error&) {
    stop();
    throw Error("argument", "The system refused to start " + std::to_string(threads) +
                                " threads. Lower `threads`.");
  }
}

Pool::~Pool() { stop(); }

void Pool::stop() {
  {
    const std::lock_guard<std::mutex> lock(mutex_);
    task_ = nullptr;
    ++round_;
  }
  started_.notify_all();
  for (std::thread& helper : helpers_) helper.join();
}

void Pool::guard(const std::function<void()>& work) {
  try {
    work();
  } catch (const Cancelled&) {
    return;  // Whoever cancelled holds the reason.
  } catch (...) {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (!failure_) failure_ = std::current_exception();
    watch_.cancel();
  }
}

void Pool::serve(int thread) {
  for (std::uint64_t seen = 0;; ++seen) {
    const auto called = [&] { return round_ != seen; };
    if (!spin_until(called)) {
      std::unique_lock<std::mutex> lock(mutex_);
      started_.wait(lock, called);
    }
    if (task_ == nullptr) return;
    guard([&] { (*task_)(thread); });
    if (--busy_ == 0) {
      const std::lock_guard<std::mutex> lock(mutex_);
      finished_.notify_one();
    }
  }
}

void Pool::on_each_thread(const std::function<void(int)>& task) {
  if (helpers_.empty()) return task(0);
  {
    const std::lock_guard<std::mutex> lock(mutex_);
    task_ = &task;
    busy_ = size() - 1;
    ++round_;
  }
  started_.notify_all();
  guard([&] { task(0); });

  const auto idle = [&] { return busy_ == 0; };
  for (bool done = spin_until(idle); !done;) {
    guard([&] { watch_.check(); });
    std::unique_lock<std::mutex> lock(mutex_);
    done = finished_.wait_for(lock, std::chrono::milliseconds(50), idle);
  }
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  watch_.check();
}

void Pool::for_each(std::int64_t count, const std::function<void(std::int64_t, int)>& task) {
  std::atomic<std::int64_t> next{0};
  on_each_thread([&](int thread) {
    for (std::int64_t item = next++; item < count; item = next++) {
      task(item, thread);
      watch_.check();
    }
  });
}

void in_parallel(int count, double operations, int threads,
                 const std::function<void(Range)>& work) {
  Watch unwatched([](double /*steps*/) {});
  Pool pool(std::min(useful_threads(operations, threads), std::max(count, 1)), unwatched);
  pool.on_each_thread([&](int thread) { work(even_part(count, thread, pool.size())); });
}

}  // namespace bnmf
