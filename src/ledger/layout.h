// The ledger: the memory that a watched process writes and the watcher reads.
//
// Page 0 is the Header. Every later page is a run of records, appended by one thread at a time and
// never moved or removed, so the ledger is readable at any instant, even after SIGKILL.
// The layout is private to one build. Zeroed memory is a valid state for every type here.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <span>

#include "arch/machine.h"
#include "base/options.h"
#include "base/rank.h"
#include "base/space.h"

namespace memwatch::ledger {

// A ledger's page, which no record crosses. It lies within one of the kernel's pages.
inline constexpr std::size_t kPageSize = 4096;
static_assert(arch::kPageSize % kPageSize == 0);
inline constexpr std::size_t kMaxBytes = kGiB;

// Not bool, because a damaged ledger may hold any byte.
using Flag = std::uint8_t;

// A value that others read while it changes. Relaxed is enough for a figure that publishes no other
// memory: a reader gets some recent value whole, and must allow for two that do not agree.
template <class Value>
class Relaxed {
 public:
  [[nodiscard]] Value get() const { return value_.load(std::memory_order_relaxed); }
  void set(Value value) { value_.store(value, std::memory_order_relaxed); }
  // Returns the new value.
  Value add(Value amount) { return value_.fetch_add(amount, std::memory_order_relaxed) + amount; }
  // For a value with one writer: no locked instruction.
  void add_as_owner(Value amount) { set(get() + amount); }
  void raise_to(Value value) {
    Value seen = get();
    while (seen < value && !value_.compare_exchange_weak(seen, value, std::memory_order_relaxed)) {
    }
  }

 private:
  std::atomic<Value> value_;
};

// A space's live bytes and their highest values. Small blocks arrive in batches; see Tally.
struct BasicGauge {
  Relaxed<std::int64_t> small_live;
  Relaxed<std::int64_t> large_live;
  Relaxed<std::int64_t> peak;  // Only rises, so it also names the moment of the peak.
  Relaxed<std::int64_t> small_peak;
  Relaxed<std::int64_t> large_peak;

  [[nodiscard]] std::int64_t live() const { return small_live.get() + large_live.get(); }
};

// One process's. Only a process has phases.
struct alignas(arch::kCacheLine) Gauge : BasicGauge {
  Relaxed<std::int64_t> phase_peak;  // Since the last mark, which sets it to 0. Never above `peak`.
};
using Gauges = std::array<Gauge, kSpaceCount>;

// The sum over a run's processes.
struct alignas(arch::kCacheLine) RunGauge : BasicGauge {};
using RunGauges = std::array<RunGauge, kSpaceCount>;

// What the run's processes may still spend on memwatch's tables and on new sites. Each takes from
// it as it grows, and the watcher sets it anew from what it measures, so a lost update does not
// last.
struct alignas(arch::kCacheLine) Allowance {
  // Small blocks are sampled at this interval in a process that has handed their table back.
  static constexpr std::uint64_t kSampleBytes = 256 * kKiB;

  Relaxed<std::int64_t> table_bytes;
  Relaxed<std::int64_t> site_bytes;
  Relaxed<Flag> is_set;  // Until then there is no limit.
  Relaxed<Flag> any_handed_back;

  [[nodiscard]] bool lacks_tables() const { return table_bytes.get() < 0 && is_set.get() != 0; }
  [[nodiscard]] bool lacks_sites() const { return site_bytes.get() < 0 && is_set.get() != 0; }
};

// Whose malloc the program's calls reach.
enum class Allocator : std::uint8_t {
  kGlibc,
  kOther,
  kUnseen,  // One that comes before the hooks: built into the program, or preloaded first.
};

struct Header {
  // Constant once the watcher has the ledger.
  std::int32_t pid;
  std::int32_t parent_pid;
  Flag forked;
  Flag watches_cuda;
  Allocator allocator;
  std::array<char, 64> name;
  Rank rank;
  std::uint64_t files_digest;     // See Options.
  std::uint64_t inherited_bytes;  // Live on the host in its parent at the fork.

  Relaxed<std::uint32_t> page_count;  // Pages below this are backed, the header's included.

  // A thread takes a ticket from `asked` and waits for `answered` to reach it. Both are
  // sequentially consistent, so the watcher that reads a ticket sees all that came before it.
  std::atomic<std::uint32_t> asked;
  std::atomic<std::uint32_t> answered;
  std::atomic<Flag> report_wanted;  // Stored before the ticket is taken, so it is seen with it.

  // Exchanged after the next two are set, so the watcher never sees an exit without its code.
  std::atomic<Flag> exited;
  Relaxed<std::int32_t> exit_code;
  Relaxed<std::uint64_t> children_peak_rss;

  std::array<char, 64> next_program;  // Set while an exec is under way, and after one.
  std::atomic<Flag> left_run;         // Exchanged, so its bytes leave the run's only once.

  // Why stacks may be missing or cut short.
  Flag sandboxed;
  Flag sites_are_full;
  Flag modules_are_full;

  // What memwatch had no memory to record.
  Relaxed<std::uint64_t> lost_blocks;
  Relaxed<std::uint64_t> lost_bytes;
  Relaxed<std::uint64_t> lost_failures;

  // What it has taken from the Allowance, and what it did when that ran out.
  Relaxed<std::int64_t> table_bytes;
  Relaxed<std::int64_t> site_bytes;
  Relaxed<Flag> handed_back;
  Relaxed<Flag> rationed_sites;

  Relaxed<std::uint64_t> event_count;
  Gauges gauges;
};
static_assert(sizeof(Header) <= kPageSize);

enum class RecordKind : std::uint16_t {
  kNone,
  kCounters,
  kSite,
  kModule,
  kEvent,
  kCommand,
  kDevice,
  kPython,
  kInterpreter,
  kExtent,
  kPhase,
  kOpenPhase
};

struct RecordHeader {
  // The release store in publish pairs with the acquire load in for_each_record, so that no reader
  // sees a half-written record.
  std::atomic<RecordKind> kind;
  std::uint16_t bytes;  // Of the whole record; a multiple of 8.
};

// What follows a record's fixed part.
template <class Element, class Record>
Element* tail_of(Record& record) {
  return reinterpret_cast<Element*>(&record + 1);
}

// Sites 1 to kSpaceCount have no stack: they take the allocations of each space's long tail.
using SiteId = std::uint32_t;
inline constexpr SiteId kNoSite = 0;
inline constexpr unsigned kSiteBits = 18;
inline constexpr SiteId kSiteLimit = SiteId{1} << kSiteBits;
inline constexpr SiteId kFirstStackSite = kSpaceCount + 1;
constexpr SiteId tail_site(Space space) { return index_of(space) + 1; }

using ModuleId = std::uint16_t;
inline constexpr ModuleId kNoModule = 0;
inline constexpr std::size_t kModuleLimit = 16384;

// A return address and the module that was loaded there at the time.
class Frame {
 public:
  Frame() = default;
  Frame(ModuleId module, std::uintptr_t address)
      : bits_(std::uint64_t{module} << kModuleShift | (address & kAddressMask)) {}

  [[nodiscard]] ModuleId module() const { return static_cast<ModuleId>(bits_ >> kModuleShift); }
  [[nodiscard]] std::uintptr_t address() const { return bits_ & kAddressMask; }
  [[nodiscard]] std::uint64_t bits() const { return bits_; }
  bool operator==(const Frame&) const = default;

 private:
  static constexpr unsigned kModuleShift = 48;
  static constexpr std::uint64_t kAddressMask = (std::uint64_t{1} << kModuleShift) - 1;
  std::uint64_t bits_;
};
using Stack = std::span<const Frame>;  // Innermost first.

// One thread's counts for the small or the large blocks of one site. A block may be freed by
// another thread than the one that made it, so only the sum over threads is meaningful.
struct Counters {
  static constexpr RecordKind kKind = RecordKind::kCounters;
  static constexpr std::uint64_t kCountUnits = 1024;
  RecordHeader header;
  std::uint32_t site : kSiteBits;
  std::uint32_t space : 8;
  std::uint32_t large : 1;
  std::uint32_t sampled : 1;  // Its figures are estimates, and its counts are in kCountUnits.
  Relaxed<std::uint64_t> allocated_bytes;
  Relaxed<std::uint64_t> freed_bytes;
  Relaxed<std::uint64_t> allocations;
  Relaxed<std::uint64_t> frees;
  Relaxed<std::uint64_t> largest_bytes;
  // While `stamp` equals the gauge's peak, `live_at_stamp` is what live() was at that peak.
  // Otherwise these counters have not changed since the peak, so live() is still that figure.
  Relaxed<std::int64_t> stamp;
  Relaxed<std::int64_t> live_at_stamp;

  [[nodiscard]] std::uint64_t blocks_in(std::uint64_t count) const {
    return sampled ? (count + kCountUnits / 2) / kCountUnits : count;
  }
  [[nodiscard]] std::int64_t live() const {
    return static_cast<std::int64_t>(allocated_bytes.get() - freed_bytes.get());
  }
};
static_assert(sizeof(Counters) == arch::kCacheLine);

// Followed by `depth` frames.
struct alignas(Frame) SiteRecord {
  static constexpr RecordKind kKind = RecordKind::kSite;
  RecordHeader header;
  SiteId id;
  std::uint32_t depth;
  Space space;
  Flag late;  // Admitted from the long tail, where its earlier allocations stay.
};

// Where a large block, a mapping or one of memwatch's own tables lies, so that the watcher can ask
// the kernel how much of it is in memory. The one kind of record that is reused.
struct alignas(arch::kCacheLine) Extent {
  static constexpr RecordKind kKind = RecordKind::kExtent;
  RecordHeader header;
  std::uint32_t index;   // Its offset in the ledger, in units of its size.
  Relaxed<SiteId> site;  // kNoSite for memwatch's own.
  Relaxed<std::uint64_t> address;
  Relaxed<std::uint64_t> bytes;
  std::atomic<std::uint64_t> live_bytes;  // Less than `bytes` after a partial unmap; 0 when unused.
  Relaxed<std::uint32_t> next_unused;
};

// Followed by the module's path.
struct ModuleRecord {
  static constexpr RecordKind kKind = RecordKind::kModule;
  RecordHeader header;
  ModuleId id;
  Flag is_memwatch;
  std::uint8_t build_id_size;
  std::uint64_t bias;  // Load address minus the address in the file.
  std::array<std::uint8_t, 32> build_id;
  std::int64_t file_version;  // Stands in for a missing build id; see sys::file_version.
};

// Followed by the arguments, each ended by a NUL.
struct alignas(8) CommandRecord {
  static constexpr RecordKind kKind = RecordKind::kCommand;
  RecordHeader header;
  std::uint16_t argument_count;
  Flag truncated;
};

}  // namespace memwatch::ledger
