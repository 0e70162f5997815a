#include "data/shard_file.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <fstream>

#include "base/checksum.h"
#include "base/error.h"

namespace bnmf {
namespace {

constexpr std::array<char, 8> kMagic{'B', 'N', 'M', 'F', 'S', 'H', 'R', 'D'};
constexpr std::int32_t kVersion = 1;
constexpr std::size_t kPiece = 1 << 15;  // entries that are read and checked while in the cache

struct Header {
  std::array<char, 8> magic;
  std::int32_t version;
  std::int32_t features;
  std::int32_t samples;
  std::int32_t non_zeros;
  std::int64_t value_bytes;
  Checksum checksum;
};
static_assert(sizeof(Header) == 48);

[[noreturn]] void refuse(const ShardEntry& entry, const std::string& fault) {
  throw Error("shard",
              "The shard " + entry.path + " " + fault + ". Restore it, or write the shards again.");
}

Header open_shard(const ShardEntry& entry, std::ifstream& file) {
  file.open(entry.path, std::ios::binary | std::ios::ate);
  if (!file) refuse(entry, "is missing or cannot be read");
  const std::int64_t size = file.tellg();
  Header header{};
  if (!file.seekg(0).read(reinterpret_cast<char*>(&header), sizeof(header)))
    refuse(entry, "is truncated");
  if (header.magic != kMagic) refuse(entry, "is not a shard");
  if (header.version > kVersion) refuse(entry, "was written by a newer version of bnmf");
  if (header.version != kVersion || (header.value_bytes != 2 && header.value_bytes != 8))
    refuse(entry, "is damaged");
  if (header.features != entry.features || header.samples != entry.samples ||
      header.non_zeros != entry.non_zeros || header.checksum.number() != entry.checksum) {
    refuse(entry, "does not match its index");
  }
  const std::int64_t expected = std::int64_t{sizeof(header)} +
                                4 * (header.samples + std::int64_t{1}) +
                                (4 + header.value_bytes) * header.non_zeros;
  if (size != expected) refuse(entry, size < expected ? "is truncated" : "is damaged");
  return header;
}

// Calls use(at) for 0 to count - 1, in loops of a fixed length, which -O2 turns into vectors.
template <class Use>
void in_vectors(std::size_t count, Use use) {
  constexpr std::size_t kLength = 256;
  std::size_t at = 0;
  for (; at + kLength <= count; at += kLength) {
    for (std::size_t c = 0; c < kLength; ++c) use(at + c);
  }
  for (; at < count; ++at) use(at);
}

bool all_below(const int* features, std::size_t count, unsigned limit) {
  unsigned signs = 0;
  in_vectors(count, [&](std::size_t at) {
    const auto feature = static_cast<unsigned>(features[at]);
    signs |= feature | (limit - 1 - feature);
  });
  return signs >> 31 == 0;
}

void widen(const std::uint16_t* from, std::size_t count, double* to) {
  in_vectors(count, [&](std::size_t at) { to[at] = from[at]; });
}

}  // namespace

double write_shard(const std::string& path, const Counts& counts) {
  const double* end = counts.value + counts.non_zeros;
  const bool small = std::all_of(counts.value, end,
                                 [](double x) { return x < 65536 && x == static_cast<int>(x); });
  const std::vector<std::uint16_t> narrow(counts.value, small ? end : counts.value);
  Header header{kMagic,        kVersion, counts.features, counts.samples, counts.non_zeros,
                small ? 2 : 8, {}};
  const std::size_t cells = counts.non_zeros;
  const std::array<std::pair<const void*, std::size_t>, 3> parts{
      {{counts.start, 4 * (counts.samples + std::size_t{1})},
       {counts.feature, 4 * cells},
       {small ? static_cast<const void*>(narrow.data()) : counts.value,
        header.value_bytes * cells}}};
  for (const auto& [data, bytes] : parts) header.checksum.add(data, bytes);

  std::ofstream file(path, std::ios::binary);
  file.write(reinterpret_cast<const char*>(&header), sizeof(header));
  for (const auto& [data, bytes] : parts)
    file.write(static_cast<const char*>(data), static_cast<std::streamsize>(bytes));
  file.close();
  if (!file) throw Error("file", "Cannot write " + path + ": " + std::strerror(errno) + ".");
  return header.checksum.number();
}

void check_shard(const ShardEntry& entry) {
  std::ifstream file;
  open_shard(entry, file);
}

void read_shard(const ShardEntry& entry, OwnedCounts& into) {
  std::ifstream file;
  const Header header = open_shard(entry, file);
  const std::size_t cells = header.non_zeros;
  // A vector that grows copies what it had, and takes room for twice as much.
  if (cells > into.value.capacity()) into = {};
  into.start.resize(header.samples + std::size_t{1});
  into.feature.resize(cells);
  into.value.resize(cells);

  Checksum checksum;
  const auto read = [&](auto* to, std::size_t count) {
    if (!file.read(reinterpret_cast<char*>(to), static_cast<std::streamsize>(count * sizeof(*to))))
      refuse(entry, "is truncated");
    checksum.add(to, count * sizeof(*to));
  };
  read(into.start.data(), into.start.size());
  bool inside = true;
  for (std::size_t at = 0; at < cells; at += kPiece) {
    const std::size_t count = std::min(kPiece, cells - at);
    read(&into.feature[at], count);
    inside &= all_below(&into.feature[at], count, header.features);
  }
  std::vector<std::uint16_t> narrow(kPiece);
  for (std::size_t at = 0; at < cells; at += kPiece) {
    const std::size_t count = std::min(kPiece, cells - at);
    if (header.value_bytes == 8) {
      read(&into.value[at], count);
    } else {
      read(narrow.data(), count);
      widen(narrow.data(), count, &into.value[at]);
    }
  }
  if (checksum.first != header.checksum.first || checksum.second != header.checksum.second ||
      !inside || into.start[0] != 0 || into.start.back() != header.non_zeros ||
      !std::is_sorted(into.start.begin(), into.start.end())) {
    refuse(entry, "is damaged");
  }
}

}  // namespace bnmf
