#include <string>

#include "base/checksum.h"
#include "data/shard_source.h"
#include "data/subset.h"
#include "r/bridge.h"

namespace bnmf::r {
namespace {

std::vector<ShardEntry> as_entries(const List& arguments) {
  const List blocks = arguments["blocks"];
  const auto paths = field<std::vector<std::string>>(blocks, "path");
  const auto samples = field<std::vector<int>>(blocks, "samples");
  const auto non_zeros = field<std::vector<int>>(blocks, "non_zeros");
  const auto checksums = field<std::vector<double>>(blocks, "checksum");
  std::vector<ShardEntry> entries;
  entries.reserve(paths.size());
  for (std::size_t b = 0; b < paths.size(); ++b) {
    entries.push_back({paths[b], field<int>(arguments, "features"), samples.at(b), non_zeros.at(b),
                       checksums.at(b)});
  }
  return entries;
}

List write_block(const List& arguments, Watch& /*watch*/) {
  return List::create(Named("checksum") = write_shard(field<std::string>(arguments, "path"),
                                                      as_counts(arguments["x"])));
}

List check_blocks(const List& arguments, Watch& watch) {
  for (const ShardEntry& entry : as_entries(arguments)) {
    check_shard(entry);
    watch.check();
  }
  return {};
}

List as_slots(const Counts& counts) {
  return List::create(Named("p") = Rcpp::wrap(counts.start, counts.start + counts.samples + 1),
                      Named("i") = Rcpp::wrap(counts.feature, counts.feature + counts.non_zeros),
                      Named("x") = Rcpp::wrap(counts.value, counts.value + counts.non_zeros));
}

// All of one block, or its `kept` samples, which ascend from zero.
List read_block(const List& arguments, Watch& watch) {
  const ShardEntry entry = as_entries(arguments).at(0);
  OwnedCounts counts;
  read_shard(entry, counts);
  Data block;
  block.counts = counts.view(entry.features);
  if (optional(arguments, "kept") == R_NilValue) return as_slots(block.counts);
  return as_slots(Subset(block, field<std::vector<int>>(arguments, "kept"), watch).data().counts);
}

// With `weights`, each sample's counts are multiplied by its own.
List open_source(const List& arguments, Watch& /*watch*/) {
  Edit weigh;
  if (const auto weights = field_or(arguments, "weights", std::vector<double>());
      !weights.empty()) {
    weigh = [weights](OwnedCounts& counts, const SampleBlock& block) {
      for (int j = 0; j < block.samples; ++j) {
        const double weight = weights.at(block.first_sample + j);
        for (int at = counts.start[j]; at < counts.start[j + 1]; ++at) counts.value[at] *= weight;
      }
    };
  }
  const Rcpp::XPtr<Source> source(new ShardSource(as_entries(arguments),
                                                  field<double>(arguments, "budget"),
                                                  field<double>(arguments, "gpu_budget"), weigh));
  return List::create(Named("source") = source);
}

List close_source(const List& arguments, Watch& /*watch*/) {
  field<Rcpp::XPtr<Source>>(arguments, "source").release();
  return {};
}

// Of a list of raw, integer and double vectors.
List checksum(const List& vectors, Watch& /*watch*/) {
  Checksum sum;
  for (SEXP values : vectors) {
    if (TYPEOF(values) == RAWSXP) sum.add(RAW(values), Rf_xlength(values));
    if (TYPEOF(values) == INTSXP) sum.add(INTEGER(values), Rf_xlength(values) * sizeof(int));
    if (TYPEOF(values) == REALSXP) sum.add(REAL(values), Rf_xlength(values) * sizeof(double));
  }
  return List::create(Named("value") = sum.number());
}

const Routines kRoutines{{"write_block", write_block},   {"check_blocks", check_blocks},
                         {"read_block", read_block},     {"open_source", open_source},
                         {"close_source", close_source}, {"checksum", checksum}};

}  // namespace
}  // namespace bnmf::r
