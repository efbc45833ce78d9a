#include <algorithm>
#include <cerrno>

#include "diagnosis/failure_rules.h"
#include "model/text.h"

namespace memwatch::report {
namespace {

// malloc asks the kernel for more than it was asked: glibc for up to 1 MiB more, and the others
// for whole segments. A limit with less room than this can therefore be the one that refused.
constexpr std::uint64_t kGlibcMargin = 2 * kMiB;
constexpr std::uint64_t kOtherMargin = 128 * kMiB;
constexpr std::uint64_t kMappingMargin = 64 * kKiB;  // Rounding, and a stack's guard.
// A few mappings come and go between the failure and the reading of /proc.
constexpr std::uint64_t kMapCountMargin = 4;

// "840 MiB live heap + 318 MiB kept by malloc + 12.0 MiB stacks and other".
std::string break_down(const FailureFacts& facts, std::uint64_t total, std::vector<Term> parts) {
  const std::uint64_t heap = usage_in(facts.memory, Space::kHeap).live_bytes;
  parts.insert(parts.begin(), {{heap, "live heap"},
                               {usage_in(facts.memory, Space::kMapped).live_bytes, "mapped"},
                               {excess(facts.inside.malloc_bytes, heap), "kept by malloc"}});
  for (Term& part : parts) {
    part.bytes = std::min(part.bytes, total);
    total -= part.bytes;
  }
  parts.push_back({total, "stacks and other"});
  return sum_text(parts);
}

Diagnosis limit_reached(Verdict verdict, std::string_view limit_name, std::uint64_t limit,
                        std::uint64_t used, std::string evidence, std::string next,
                        const FailureFacts& facts) {
  Diagnosis diagnosis{
      verdict,
      true,
      {fmt::format("{} is {} and {} is in use", limit_name, size_text(limit), size_text(used)),
       std::move(evidence)},
      std::move(next)};
  diagnosis.holders_matter = facts.request.bytes() <= limit;
  if (!diagnosis.holders_matter) {
    diagnosis.next = "the request alone is over the limit: ask for less, or " + diagnosis.next;
  }
  return diagnosis;
}

std::optional<Diagnosis> check_address_space(const FailureFacts& facts, std::uint64_t needed) {
  const SystemFacts& system = facts.system;
  if (!system.address_space_limit ||
      needed <= excess(*system.address_space_limit, system.virtual_bytes)) {
    return std::nullopt;
  }
  return limit_reached(Verdict::kAddressSpaceLimit, "ulimit -v", *system.address_space_limit,
                       system.virtual_bytes,
                       break_down(facts, system.virtual_bytes,
                                  {{system.file_bytes, "libraries and files"},
                                   {system.reserved_bytes, "reserved"},
                                   {facts.inside.memwatch_bytes, "memwatch"}}),
                       "raise ulimit -v", facts);
}

std::optional<Diagnosis> check_data(const FailureFacts& facts, std::uint64_t needed) {
  const SystemFacts& system = facts.system;
  if (!system.data_limit || needed <= excess(*system.data_limit, system.data_bytes))
    return std::nullopt;
  const std::uint64_t own = excess(facts.inside.memwatch_bytes, system.ledger_bytes);
  return limit_reached(Verdict::kDataLimit, "ulimit -d", *system.data_limit, system.data_bytes,
                       break_down(facts, system.data_bytes, {{own, "memwatch"}}), "raise ulimit -d",
                       facts);
}

std::optional<Diagnosis> check_commit(const FailureFacts& facts, std::uint64_t needed) {
  constexpr int kStrict = 2;
  const SystemFacts& system = facts.system;
  const std::uint64_t room =
      excess(system.commit_limit_bytes, system.committed_bytes + system.commit_reserve_bytes);
  if (system.overcommit_mode != kStrict || needed <= room) return std::nullopt;
  return limit_reached(
      Verdict::kCommitLimit, "the machine's CommitLimit", system.commit_limit_bytes,
      system.committed_bytes,
      fmt::format("vm.overcommit_memory is 2; the kernel keeps {} back; this process has {}",
                  size_text(system.commit_reserve_bytes), size_text(system.data_bytes)),
      "add swap or raise vm.overcommit_ratio", facts);
}

std::optional<Diagnosis> check_map_count(const FailureFacts& facts, std::uint64_t /*needed*/) {
  const SystemFacts& system = facts.system;
  if (system.max_map_count == 0 || system.map_count + kMapCountMargin < system.max_map_count) {
    return std::nullopt;
  }
  return Diagnosis{
      Verdict::kMapCountLimit,
      true,
      {fmt::format("the process has {} and vm.max_map_count is {}",
                   counted(system.map_count, "mapping"), count_text(system.max_map_count)),
       fmt::format("{} of them are {}", count_text(system.commonest_mapping_count),
                   printable(system.commonest_mapping))},
      "unmap what is no longer used, or raise vm.max_map_count"};
}

std::string limit_text(const std::optional<std::uint64_t>& limit, std::uint64_t used) {
  return limit ? fmt::format("{} of {}", size_text(used), size_text(*limit)) : "unlimited";
}

Diagnosis no_limit_found(const SystemFacts& system) {
  Diagnosis diagnosis{
      Verdict::kUnknown, false, {}, "check the allocator's own limits and settings"};
  if (system.virtual_bytes == 0) {
    diagnosis.cause = {"the process's figures could not be read from /proc"};
    return diagnosis;
  }
  diagnosis.cause = {
      "no limit that memwatch checks was reached; another thread may have freed memory since",
      fmt::format("ulimit -v {}, ulimit -d {}, {} of {} mappings, {} of RAM available",
                  limit_text(system.address_space_limit, system.virtual_bytes),
                  limit_text(system.data_limit, system.data_bytes), count_text(system.map_count),
                  count_text(system.max_map_count), size_text(system.available_bytes))};
  return diagnosis;
}

std::optional<Diagnosis> find_limit(const FailureFacts& facts, std::uint64_t needed,
                                    std::uint64_t margin) {
  // A limit that the request itself crosses comes before one that it only nears.
  for (const std::uint64_t extra : {std::uint64_t{0}, margin}) {
    for (const auto check : {check_address_space, check_data, check_commit, check_map_count}) {
      if (auto diagnosis = check(facts, needed + extra)) return diagnosis;
    }
  }
  return std::nullopt;
}

Diagnosis not_memory(const FailureFacts& facts) {
  Diagnosis diagnosis{Verdict::kNotMemory, false, {}, {}};
  if (facts.error_code == EINVAL) {
    diagnosis.cause = {
        fmt::format("not a shortage: an alignment of {} is invalid", facts.request.alignment)};
    diagnosis.next = "use a power of two that is at least 8; freeing or retrying will not help";
  } else if (facts.error_code == EPERM) {
    diagnosis.cause = {"not a shortage: a new thread is not permitted"};
    diagnosis.next = "check the container's seccomp profile and the thread's scheduling policy";
  } else {
    const SystemFacts& system = facts.system;
    diagnosis.cause = {
        "not a shortage: the stack would fit, so a limit on threads refused it",
        fmt::format("the process has {}; ulimit -u is {}", counted(system.thread_count, "thread"),
                    system.process_limit ? count_text(*system.process_limit) : "unlimited")};
    diagnosis.next = "use fewer threads, or raise ulimit -u or the container's pids.max";
  }
  return diagnosis;
}

}  // namespace

Diagnosis diagnose_host(const FailureFacts& facts) {
  // pthread_create says EAGAIN both for a stack that it cannot map and for too many threads.
  if (facts.error_code != ENOMEM && facts.error_code != EAGAIN) return not_memory(facts);
  const ledger::Request& request = facts.request;
  if (auto bug = diagnose_size_bug(request)) return *bug;
  const SystemFacts& system = facts.system;
  const std::uint64_t needed =
      request.bytes() + std::min<std::uint64_t>(request.alignment, INT64_MAX / 2);
  const auto too_large = diagnose_too_large(needed, system.ram_bytes + system.swap_bytes,
                                            "this machine's RAM and swap");
  const bool on_heap = facts.space == Space::kHeap;
  const auto limit = find_limit(facts, needed,
                                !on_heap             ? kMappingMargin
                                : facts.glibc_malloc ? kGlibcMargin
                                                     : kOtherMargin);
  // A mapping may only reserve addresses, and then the machine's size does not matter.
  const bool limit_first = !on_heap && limit && limit->verdict == Verdict::kAddressSpaceLimit;
  if (too_large && !limit_first) return *too_large;
  if (limit) return *limit;
  return facts.error_code == EAGAIN && system.virtual_bytes != 0 ? not_memory(facts)
                                                                 : no_limit_found(system);
}

}  // namespace memwatch::report
