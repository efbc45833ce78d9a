#include "base/system.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <climits>
#include <csignal>
#include <ctime>

#include "arch/kernel.h"
#include "base/sandbox.h"

namespace memwatch::sys {
namespace {

constexpr std::size_t kSignalSetBytes = 8;

// Relaxed: a figure for reports, on which no other memory depends.
constinit std::atomic<std::size_t> total_mapped{0};

// Each mapping's first page, above its number of pages; 0 in a free slot. They publish nothing.
constinit std::array<std::atomic<std::uint64_t>, 4096> own_mappings{};
constexpr unsigned kLengthBits = 64 - (arch::kAddressBits - arch::kPageBits);

constinit std::atomic<bool> mappings_start_locked{false};

std::uint64_t packed(std::uintptr_t start, std::size_t bytes) {
  return start / arch::kPageSize << kLengthBits | (bytes + arch::kPageSize - 1) / arch::kPageSize;
}

void replace_own_mapping(std::uint64_t old, std::uint64_t with) {
  for (std::atomic<std::uint64_t>& slot : own_mappings) {
    std::uint64_t held = slot.load();
    if (held == old && slot.compare_exchange_strong(held, with)) return;
  }
}

std::byte* counted(long result, std::size_t bytes) {
  if (result < 0) return nullptr;
  total_mapped.fetch_add(bytes, std::memory_order_relaxed);
  replace_own_mapping(0, packed(result, bytes));
  return reinterpret_cast<std::byte*>(result);
}

std::byte* map(std::size_t bytes, int flags, int descriptor) {
  // Under MCL_FUTURE a new mapping is made resident, and counts against the program's limit on
  // locked memory. One that grows keeps its own state, so it starts as a page that is unlocked.
  const bool starts_locked = mappings_start_locked.load();
  const std::size_t first = starts_locked ? arch::kPageSize : bytes;
  const long start = call(SYS_mmap, nullptr, first, PROT_READ | PROT_WRITE, flags, descriptor, 0);
  if (start < 0 || !starts_locked) return counted(start, bytes);
  call(SYS_munlock, start, first);
  const long grown = call(SYS_mremap, start, first, bytes, MREMAP_MAYMOVE);
  if (grown < 0) call(SYS_munmap, start, first);
  return counted(grown, bytes);
}

timespec to_timespec(std::chrono::nanoseconds time) {
  const auto seconds = std::chrono::duration_cast<std::chrono::seconds>(time);
  return {seconds.count(), (time - seconds).count()};
}

}  // namespace

long call_with(CallNumber number, const Arguments& arguments) {
  if (filter_result(number.value, arguments) != FilterResult::kAllowed) return -EPERM;
  return arch::system_call(number.value, arguments);
}

std::byte* map_private(std::size_t bytes) {
  std::byte* memory = map(bytes, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
  // The flag keeps the memory out of core files, and keeps the kernel from merging the mapping with
  // a heap of malloc's, which the watcher must recognise.
  if (memory != nullptr) call(SYS_madvise, memory, bytes, MADV_DONTDUMP);
  return memory;
}

std::byte* map_shared(int descriptor, std::size_t bytes) {
  return map(bytes, MAP_SHARED, descriptor);
}

std::byte* map_shared_from(std::byte* page, std::size_t bytes) {
  // mremap(2): an old size of zero makes a second mapping of the same shared object.
  return counted(call(SYS_mremap, page, 0, bytes, MREMAP_MAYMOVE), bytes);
}

void unmap(void* address, std::size_t bytes) {
  // First, since the program may be given the same address at once.
  replace_own_mapping(packed(as_word(address), bytes), 0);
  if (call(SYS_munmap, address, bytes) == 0) {
    total_mapped.fetch_sub(bytes, std::memory_order_relaxed);
  }
}

std::size_t mapped_bytes() { return total_mapped.load(std::memory_order_relaxed); }

std::optional<AddressRange> own_mapping_above(std::uintptr_t address) {
  std::optional<AddressRange> lowest;
  for (const std::atomic<std::uint64_t>& slot : own_mappings) {
    const std::uint64_t held = slot.load();
    const std::uintptr_t start = (held >> kLengthBits) * arch::kPageSize;
    const std::uintptr_t end = start + held % (std::uint64_t{1} << kLengthBits) * arch::kPageSize;
    if (end > address && (!lowest || start < lowest->start)) lowest = {start, end};
  }
  return lowest;
}

void expect_locked_mappings() { mappings_start_locked.store(true); }

int create_memory_file(const char* name, std::size_t least_bytes, std::size_t& bytes) {
  // Sizing a file past the limit raises SIGXFSZ, which would kill the program.
  rlimit file_size{RLIM_INFINITY, RLIM_INFINITY};
  call(SYS_prlimit64, 0, RLIMIT_FSIZE, nullptr, &file_size);
  bytes = std::min<std::size_t>(bytes, file_size.rlim_cur) / arch::kPageSize * arch::kPageSize;
  if (bytes < least_bytes) return -1;

  Descriptor file(call(SYS_memfd_create, name, MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!file || call(SYS_ftruncate, file.get(), bytes) < 0) return -1;
  call(SYS_fcntl, file.get(), F_ADD_SEALS, F_SEAL_SHRINK);
  return file.release();
}

void close_from(int first) {
  if (call(SYS_close_range, first, ~0U, 0) == 0) return;
  // Linux before 5.9 lacks close_range. The loop ignores the limit on descriptors: containers set
  // it near 2^30, which would take minutes to go through.
  constexpr rlim_t kHighestLikely = 4096;
  for (rlim_t descriptor = first; descriptor < kHighestLikely; ++descriptor) {
    call(SYS_close, descriptor);
  }
}

bool is_readable(std::uintptr_t address) {
  // Compares the word, then wakes and moves no waiters. Containers' seccomp profiles all allow
  // futex, unlike process_vm_readv or mincore.
  const std::uintptr_t word = address / arch::kWord * arch::kWord;
  const long result = call(SYS_futex, word, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, word, 0);
  return result == 0 || result == -EAGAIN;
}

bool commit_page(const void* address) {
  // An empty atomic update: other threads may already be using the page.
  const std::uintptr_t word =
      (as_word(address) | (arch::kPageSize - 1)) + 1 - sizeof(std::uint32_t);
  return call(SYS_futex, word, FUTEX_WAKE_OP_PRIVATE, 0, 0, word,
              FUTEX_OP(FUTEX_OP_OR, 0, FUTEX_OP_CMP_LT, 0)) != -EFAULT;
}

std::chrono::nanoseconds monotonic_time() {
  timespec now{};
  call(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

bool poll_times_out(int descriptor, short events, std::chrono::nanoseconds longest) {
  pollfd wanted{descriptor, events, 0};
  timespec left = to_timespec(longest);  // The kernel counts it down across interruptions.
  return call_uninterrupted(SYS_ppoll, &wanted, 1, &left, nullptr) == 0;
}

void wait_while_equal(const std::atomic<std::uint32_t>& word, std::uint32_t value,
                      std::chrono::nanoseconds longest) {
  const timespec timeout = to_timespec(longest);
  call(SYS_futex, &word, FUTEX_WAIT, value, &timeout);
}

void wake_all(const std::atomic<std::uint32_t>& word) {
  call(SYS_futex, &word, FUTEX_WAKE, INT_MAX);
}

SignalsBlocked::SignalsBlocked() {
  const std::uint64_t all = ~std::uint64_t{0};
  call(SYS_rt_sigprocmask, SIG_SETMASK, &all, &previous_, kSignalSetBytes);
}

SignalsBlocked::~SignalsBlocked() {
  call(SYS_rt_sigprocmask, SIG_SETMASK, &previous_, nullptr, kSignalSetBytes);
}

}  // namespace memwatch::sys
