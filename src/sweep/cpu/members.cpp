#include <algorithm>
#include <atomic>
#include <cstring>
#include <functional>

#include "base/pool.h"
#include "sweep/cpu/engine.h"

namespace bnmf::cpu {
namespace {

// Orders are queued, so that a thread can take a member through many before any has to wait.
class SideBySide final : public Engine {
 public:
  SideBySide(const std::vector<const Problem*>& problems, Needs needs, int threads, Watch& watch)
      : pool_(std::min(threads, static_cast<int>(problems.size())), watch),
        engines_(problems.size()) {
    pool_.for_each(size(), [&](std::int64_t member, int /*thread*/) {
      engines_[member] = make_engine(*problems[member], needs, 1, watch);
    });
  }

  int members() const override { return size(); }
  int burst() const override { return kRecentSteps; }

  void begin(const Phase& phase) override {
    orders_.emplace_back([phase](Engine& engine, int member) {
      Phase own = phase;
      own.run += member;
      engine.begin(own);
    });
  }
  void resume(const Schedule& schedule) override {
    orders_.emplace_back([schedule](Engine& engine, int /*member*/) { engine.resume(schedule); });
  }
  void over_lines(Pass pass) override {
    orders_.emplace_back([pass](Engine& engine, int /*member*/) { engine.over_lines(pass); });
  }
  void sweep() override {
    orders_.emplace_back([](Engine& engine, int /*member*/) { engine.sweep(); });
  }
  int place(bool progress) override {
    std::atomic<int> unconverged{0};
    orders_.emplace_back(
        [&](Engine& engine, int /*member*/) { unconverged += engine.place(progress); });
    carry_out();
    return unconverged;
  }
  void update(Update change) override {
    orders_.emplace_back([change](Engine& engine, int /*member*/) { engine.update(change); });
  }

  std::vector<Schedule> schedules() override {
    carry_out();
    std::vector<Schedule> all;
    all.reserve(engines_.size());
    for (const auto& engine : engines_) all.push_back(engine->schedules()[0]);
    return all;
  }

  State state(int member) const override { return engines_[member]->state(0); }
  void copy(void* to, const void* from, std::size_t bytes) override {
    carry_out();
    if (bytes > 0) std::memcpy(to, from, bytes);
  }

 private:
  int size() const { return static_cast<int>(engines_.size()); }

  void carry_out() {
    if (orders_.empty()) return;
    pool_.for_each(size(), [&](std::int64_t member, int /*thread*/) {
      for (const auto& order : orders_) order(*engines_[member], static_cast<int>(member));
    });
    orders_.clear();
  }

  Pool pool_;
  std::vector<std::unique_ptr<Engine>> engines_;
  std::vector<std::function<void(Engine&, int)>> orders_;
};

}  // namespace

std::unique_ptr<Engine> make_side_by_side(const std::vector<const Problem*>& problems, Needs needs,
                                          int threads, Watch& watch) {
  return std::make_unique<SideBySide>(problems, needs, threads, watch);
}

}  // namespace bnmf::cpu
