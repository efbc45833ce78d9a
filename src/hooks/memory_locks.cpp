// mlockall, for the program's mappings alone. The kernel would count memwatch's against the limit
// on locked memory, and make every page of its sparse tables resident.
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/system.h"
#include "hooks/hook.h"
#include "hooks/next_allocator.h"
#include "record/process.h"

// The linker's names for the two ends of the library.
extern "C" [[gnu::visibility("hidden")]] const char __ehdr_start[], _end[];

namespace memwatch::hooks {
namespace {

using sys::AddressRange;

constinit Next<int(int)> next_mlockall("mlockall");

std::optional<AddressRange> own_range_above(std::uintptr_t address) {
  const AddressRange library{
      reinterpret_cast<std::uintptr_t>(__ehdr_start),
      (reinterpret_cast<std::uintptr_t>(_end) + arch::kPageSize - 1) & ~(arch::kPageSize - 1)};
  const std::optional<AddressRange> mapping = sys::own_mapping_above(address);
  return library.end > address && (!mapping || library.start < mapping->start) ? library : mapping;
}

void unlock_own_ranges() {
  for (auto own = own_range_above(0); own; own = own_range_above(own->end))
    sys::call(SYS_munlock, own->start, own->end - own->start);
}

// The kernel merges neighbouring mappings, so one line may hold both memwatch's and the program's.
void for_each_part_of_program(AddressRange range, const auto& visit) {
  while (range.start < range.end) {
    const AddressRange own =
        own_range_above(range.start).value_or(AddressRange{range.end, range.end});
    if (own.start > range.start) visit(range.start, std::min(own.start, range.end) - range.start);
    range.start = own.end;
  }
}

// Visits the start and size of each. False if the kernel does not list them.
bool for_each_range_of_program(const auto& visit) {
  const sys::Descriptor maps(
      sys::call(SYS_openat, AT_FDCWD, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC));
  std::array<char, 512> chunk{};
  // A line starts "7f00-7f80 ".
  std::array<std::uintptr_t, 2> ends{};
  std::size_t field = 0;
  long size = 0;
  while ((size = sys::call_uninterrupted(SYS_read, maps.get(), chunk.data(), chunk.size())) > 0) {
    for (const char letter : std::span(chunk).first(size)) {
      if (letter == '\n') {
        // The vsyscall page is listed, but is no part of the address space.
        if (static_cast<std::intptr_t>(ends[0]) >= 0)
          for_each_part_of_program({ends[0], ends[1]}, visit);
        ends = {};
        field = 0;
      } else if (letter == '-' || letter == ' ') {
        ++field;
      } else if (field < ends.size()) {
        ends[field] = ends[field] * 16 + (letter <= '9' ? letter - '0' : letter - 'a' + 10);
      }
    }
  }
  return size == 0;
}

std::optional<std::size_t> bytes_of_program() {
  std::size_t total = 0;
  const auto add = [&](std::uintptr_t /*start*/, std::size_t bytes) { total += bytes; };
  return for_each_range_of_program(add) ? std::optional(total) : std::nullopt;
}

// Whether the kernel would have let the program lock `bytes`, its whole size, without memwatch.
// Asking for locks on fault makes nothing resident, and has the kernel judge flags and privileges.
bool may_lock(int flags, std::size_t bytes) {
  const sys::ErrnoKept errno_kept;
  if (next_mlockall(flags | MCL_ONFAULT) == 0) return true;
  rlimit limit{};
  sys::call(SYS_prlimit64, 0, RLIMIT_MEMLOCK, nullptr, &limit);
  if (errno != ENOMEM || bytes > limit.rlim_cur) return false;
  // The call that failed would also have ended an earlier MCL_FUTURE, which nothing else does.
  if ((flags & MCL_FUTURE) == 0) munlockall();
  return true;
}

int lock_all(int flags) {
  if ((flags & MCL_FUTURE) != 0) sys::expect_locked_mappings();
  if ((flags & MCL_CURRENT) == 0) return next_mlockall(flags);
  // A sandbox, or valgrind, may lack the call. With no bytes it does nothing else.
  const auto bytes = sys::call(SYS_mlock2, 0, 0, 0) == 0 ? bytes_of_program() : std::nullopt;
  if (!bytes || !may_lock(flags, *bytes)) {
    const int result = next_mlockall(flags);
    if (result == 0) unlock_own_ranges();
    return result;
  }
  unlock_own_ranges();
  // First, so that a mapping that another thread makes meanwhile is locked one way or the other.
  if ((flags & MCL_FUTURE) != 0 && next_mlockall(flags & ~MCL_CURRENT) != 0) return -1;
  // mlockall too passes over what cannot be locked or made resident.
  for_each_range_of_program([&](std::uintptr_t start, std::size_t size) {
    sys::call(SYS_mlock2, start, size, (flags & MCL_ONFAULT) != 0 ? MLOCK_ONFAULT : 0);
  });
  return 0;
}

}  // namespace

extern "C" MEMWATCH_EXPORT int mlockall(int flags) noexcept {
  record::ensure_started();
  return record::inherited.switched_off ? next_mlockall(flags) : lock_all(flags);
}

}  // namespace memwatch::hooks
