#include "base/memory.h"

#include <algorithm>
#include <iomanip>
#include <memory>
#include <new>
#include <sstream>

#ifdef _WIN32
#ifndef NOMINMAX
#define NOMINMAX
#endif
#include <windows.h>
#else
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>
#endif
#ifdef __APPLE__
#include <mach/mach.h>
#endif

#include "base/error.h"
#include "base/limits.h"

namespace bnmf {
namespace {

double physical_memory() {
#ifdef _WIN32
  MEMORYSTATUSEX status{};
  status.dwLength = sizeof(status);
  return GlobalMemoryStatusEx(&status) ? static_cast<double>(status.ullAvailPhys) : kUnlimited;
#elif defined(__APPLE__)
  // Inactive pages give way, as Linux's cached files do.
  static const mach_port_t host = mach_host_self();
  vm_statistics64_data_t pages{};
  mach_msg_type_number_t count = HOST_VM_INFO64_COUNT;
  const auto info = reinterpret_cast<host_info64_t>(&pages);
  if (host_statistics64(host, HOST_VM_INFO64, info, &count) != KERN_SUCCESS) return kUnlimited;
  return (static_cast<double>(pages.free_count) + pages.inactive_count) * vm_kernel_page_size;
#else
  return static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
#endif
}

// Some schedulers limit the address space, as `ulimit -v` does.
double address_room() {
#ifdef __linux__
  rlimit limit{};
  if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
    const double used = 1024 * read_number("/proc/self/status", "VmSize:", 0);
    return static_cast<double>(limit.rlim_cur) - used;
  }
#endif
  return kUnlimited;
}

std::string gigabytes(double bytes) {
  std::ostringstream text;
  text << std::fixed << std::setprecision(1) << bytes / 1e9 << " GB";
  return text.str();
}

std::size_t alignment_for(std::size_t bytes) { return bytes >= kHugePage / 4 ? kHugePage : 64; }

}  // namespace

void prefer_huge_pages([[maybe_unused]] void* data, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  if (std::align(kHugePage, kHugePage, data, bytes) != nullptr)
    madvise(data, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
#endif
}

void* allocate_aligned(std::size_t bytes) {
  const std::size_t alignment = alignment_for(bytes);
  const std::size_t whole = (bytes + alignment - 1) / alignment * alignment;
  void* data = ::operator new (whole, std::align_val_t{alignment});
  prefer_huge_pages(data, whole);
  return data;
}

void free_aligned(void* data, std::size_t bytes) {
  ::operator delete (data, std::align_val_t{alignment_for(bytes)});
}

double host_memory_available() {
  const double free_memory = 1024 * read_number("/proc/meminfo", "MemAvailable:", kUnlimited);
  return std::min({free_memory, physical_memory(), address_room(), group_memory()});
}

void require_memory(double needed, double available, const std::string& place) {
  if (needed <= available) return;
  throw Error("memory", "This needs " + gigabytes(needed) + " of memory on " + place + ", but " +
                            gigabytes(available) +
                            " are free. Use a lower rank, or fewer features or samples.");
}

void require_host_memory(double needed) {
  // Asking the system takes longer than a small fit.
  constexpr double kAlwaysAvailable = 32e6;
  if (needed > kAlwaysAvailable) require_memory(needed, host_memory_available(), "this computer");
}

}  // namespace bnmf
