#include "base/limits.h"

#include <algorithm>
#include <fstream>
#include <sstream>

namespace bnmf {
namespace {

// The least limit(folder) over the process's group and its parents, any of which may set one. A
// container may see the path of its group on the host, but have that group mounted at the top.
template <class Limit>
double tightest(const std::string& root, const std::string& controller, Limit limit) {
  std::ifstream groups(root + "/proc/self/cgroup");
  double least = kUnlimited;
  // A line is "number:controllers:path". Version 2 names no controllers.
  for (std::string line; std::getline(groups, line);) {
    std::istringstream fields(line);
    std::string controllers;
    std::string group;
    std::getline(fields, controllers, ':');
    std::getline(fields, controllers, ':');
    std::getline(fields, group);
    if (!controllers.empty() &&
        (',' + controllers + ',').find(',' + controller + ',') == std::string::npos) {
      continue;
    }
    const std::string mounts = root + "/sys/fs/cgroup/";
    // Where controllers share a hierarchy, a link by the name of each leads to it.
    const std::string own = mounts + (controllers.empty() ? "" : controller);
    const std::string shared = mounts + controllers;
    for (;; group.erase(group.rfind('/'))) {
      least = std::min(least, limit(own + group));
      if (shared != own) least = std::min(least, limit(shared + group));
      if (group.find('/') == std::string::npos) break;
    }
  }
  return least;
}

}  // namespace

double read_number(const std::string& path, const std::string& key, double otherwise) {
  std::ifstream file(path);
  std::string word;
  while (word != key && file >> word) {
  }
  double number = 0;
  return file >> number ? number : otherwise;
}

double group_cores(const std::string& root) {
  return tightest(root, "cpu", [](const std::string& folder) {
    double quota = 0;
    double period = 0;
    if (!(std::ifstream(folder + "/cpu.max") >> quota >> period)) {
      quota = read_number(folder + "/cpu.cfs_quota_us", "", 0);
      period = read_number(folder + "/cpu.cfs_period_us", "", 0);
    }
    return quota > 0 && period > 0 ? quota / period : kUnlimited;
  });
}

// Cached files count towards a limit too, but give way.
double group_memory(const std::string& root) {
  return tightest(root, "memory", [](const std::string& folder) {
    const std::string use = folder + "/memory.stat";
    // Above memory.high a process is not killed, but is slowed almost to a halt.
    const double limit = std::min(read_number(folder + "/memory.max", "", kUnlimited),
                                  read_number(folder + "/memory.high", "", kUnlimited));
    return std::min(limit - read_number(use, "anon", 0),
                    read_number(folder + "/memory.limit_in_bytes", "", kUnlimited) -
                        read_number(use, "total_rss", 0));
  });
}

}  // namespace bnmf
