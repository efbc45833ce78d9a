// Failures and large allocations, as a report holds them.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "ledger/event_record.h"
#include "model/device_state.h"
#include "model/site.h"

namespace memwatch::report {

enum class Verdict : std::uint8_t {
  kSizeBug,
  kTooLarge,
  kAddressSpaceLimit,
  kDataLimit,
  kCommitLimit,
  kMapCountLimit,
  kCgroupLimit,
  kHostFull,
  kDeviceFull,
  kDeviceShared,
  kFragmentation,
  kFrameworkLimit,
  kRehearsedLimit,
  kNotMemory,
  kUnknown,
};

struct Diagnosis {
  Verdict verdict = Verdict::kUnknown;
  bool out_of_memory = false;      // Only when that is certain.
  std::vector<std::string> cause;  // The first sentence follows the verdict; the rest is evidence.
  std::string next;
  bool holders_matter = false;  // Freeing memory would have helped.
};

enum class Outcome : std::uint8_t { kUnresolved, kSurvived, kRetried };

// The request is that of the latest occurrence.
struct Event {
  std::string call;
  Space space{};
  ledger::Request request;
  std::uint64_t count = 0;
  Stack frames;
};

// Tensors that keep PyTorch from giving back the segments that they are in.
struct Pin {
  Stack frames;
  std::uint64_t blocks = 0;
  std::uint64_t block_bytes = 0;
  std::uint64_t idle_bytes = 0;  // Their share of those segments' unused bytes.
};

struct Failure : Event {
  int error_code = 0;
  std::string error;
  std::string error_text;
  Diagnosis diagnosis;
  std::uint64_t retries = 0;  // How many of `count` the same code went on to succeed after.
  Outcome outcome = Outcome::kUnresolved;
  // At the moment of failure.
  std::map<Space, SpaceUsage> memory;
  std::uint64_t rss_bytes = 0;
  std::vector<Site> holders;  // One for each row, heaviest first.
  std::optional<DeviceState> device;
  std::vector<Pin> pins;  // For fragmentation; the worst first.

  // What the holders' shares are of.
  [[nodiscard]] std::uint64_t held_bytes() const;
};

// Whether blocks in `holder` take room from a request in `wanted`.
bool competes_with(Space holder, Space wanted);
std::uint64_t live_bytes_in(const std::map<Space, SpaceUsage>& memory, Space space);

std::string_view name_of(Verdict verdict);
std::string_view name_of(Outcome outcome);

}  // namespace memwatch::report
