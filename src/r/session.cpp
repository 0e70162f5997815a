// Tasks that R steps through.
#include <algorithm>
#include <cstring>
#include <map>
#include <string>

#include "base/error.h"
#include "fit/session.h"
#include "r/tasks.h"

namespace bnmf::r {
namespace {

// Members go in reverse order: the session stops before its task and the arguments go.
struct Running {
  List arguments;
  std::unique_ptr<Task> task;
  Session session;
};

std::map<std::string, MakeTask>& tasks() {
  static std::map<std::string, MakeTask> known;
  return known;
}

// A checkpoint groups the arrays by their rows. R cuts and joins those under "samples".
constexpr std::pair<Rows, const char*> kGroups[] = {
    {Rows::kFeatures, "features"}, {Rows::kSamples, "samples"}, {Rows::kBatches, "batches"}};

Snapshot as_snapshot(const List& saved) {
  Snapshot snapshot;
  snapshot.stage = field<int>(saved, "stage");
  snapshot.streak = field<int>(saved, "streak");
  snapshot.momentum = field<double>(saved, "momentum");
  snapshot.objective = field<double>(saved, "objective");
  const List trace = saved["trace"];
  const auto moved = field<std::vector<double>>(trace, "moved");
  const auto objective = field<std::vector<double>>(trace, "objective");
  const auto discarded = field<std::vector<bool>>(trace, "discarded");
  for (std::size_t s = 0; s < moved.size(); ++s)
    snapshot.trace.steps.push_back({moved[s], objective.at(s), discarded.at(s)});
  for (const auto& [rows, group] : kGroups) {
    const List arrays = optional(saved, group);
    if (arrays.size() == 0) continue;
    for (const std::string& name : Rcpp::as<std::vector<std::string>>(arrays.names())) {
      snapshot.arrays.push_back({rows, name, 0, field<std::vector<double>>(arrays, name.c_str())});
    }
  }
  return snapshot;
}

List snapshot_list(const Snapshot& snapshot, const Task& task) {
  List saved =
      List::create(Named("stage") = snapshot.stage, Named("streak") = snapshot.streak,
                   Named("momentum") = snapshot.momentum, Named("objective") = snapshot.objective,
                   Named("trace") = trace_columns(snapshot.trace), Named("draws") = task.stored());
  for (const auto& [rows, group] : kGroups) {
    List arrays;
    for (const SavedArray& array : snapshot.arrays) {
      if (array.rows == rows) arrays[array.name] = sample_matrix(array.values, array.width);
    }
    if (arrays.size() > 0) saved[group] = arrays;
  }
  return saved;
}

List start_session(const List& arguments, Watch& /*watch*/) {
  Rcpp::XPtr<Running> running(new Running{arguments, nullptr, {}});
  running->task = tasks().at(field<std::string>(arguments, "task"))(arguments);
  Task* task = running->task.get();
  Session* session = &running->session;
  Partition& partition = task->problem.partition;
  if (partition.other_samples > 0) partition.exchange = session;
  if (SEXP saved = optional(arguments, "snapshot"); saved != R_NilValue)
    session->resume = as_snapshot(saved);
  if (field<bool>(arguments, "checkpoint")) session->ask_for_checkpoint();
  session->start([task, session](Watch& watch) { task->solve(session, watch); });
  return List::create(Named("session") = running);
}

// Answers the last request, if `reply` is there, and waits a little for the next.
List step_session(const List& arguments, Watch& /*watch*/) {
  const auto running = field<Rcpp::XPtr<Running>>(arguments, "session");
  Session& session = running->session;
  if (field<bool>(arguments, "checkpoint")) session.ask_for_checkpoint();
  if (SEXP reply = optional(arguments, "reply"); reply != R_NilValue) {
    if (Rf_xlength(reply) > 0)
      std::memcpy(session.array(), RAW(reply),
                  std::min<std::size_t>(session.bytes(), Rf_xlength(reply)));
    session.release();
  }
  const Session::Request request = session.wait(0.2);
  const auto message = [&](const char* kind, SEXP value) {
    const Rcpp::RObject kept = value;
    return List::create(Named("kind") = kind, Named("value") = kept,
                        Named("sweeps") = session.sweeps());
  };
  if (request == Session::Request::kNone) return message("busy", R_NilValue);
  if (request == Session::Request::kDone) return message("done", running->task->result());
  if (request == Session::Request::kCheckpoint)
    return message("checkpoint", snapshot_list(session.snapshot(), *running->task));
  Rcpp::RawVector bytes = Rcpp::no_init(static_cast<R_xlen_t>(session.bytes()));
  std::memcpy(bytes.begin(), session.array(), session.bytes());
  return message(request == Session::Request::kFloats ? "floats" : "doubles", bytes);
}

List stop_session(const List& arguments, Watch& /*watch*/) {
  field<Rcpp::XPtr<Running>>(arguments, "session").release();
  return {};
}

// The first part is overwritten with the sum.
template <class T>
Rcpp::RawVector add_arrays(const List& parts) {
  Rcpp::RawVector sum = parts[0];
  T* total = reinterpret_cast<T*>(sum.begin());
  for (R_xlen_t p = 1; p < parts.size(); ++p) {
    const Rcpp::RawVector part = parts[p];
    if (part.size() != sum.size()) throw Error("cluster", "The workers' margins differ in size.");
    std::transform(total, total + sum.size() / sizeof(T), reinterpret_cast<const T*>(part.begin()),
                   total, std::plus<T>());
  }
  return sum;
}

List add_up(const List& arguments, Watch& /*watch*/) {
  const List parts = arguments["parts"];
  return List::create(Named("sum") = (field<std::string>(arguments, "kind") == "floats"
                                          ? add_arrays<float>
                                          : add_arrays<double>)(parts));
}

const Routines kRoutines{{"start_session", start_session},
                         {"step_session", step_session},
                         {"stop_session", stop_session},
                         {"add_up", add_up}};

}  // namespace

Tasks::Tasks(std::initializer_list<std::pair<const char*, MakeTask>> named) noexcept {
  tasks().insert(named.begin(), named.end());
}

}  // namespace bnmf::r
