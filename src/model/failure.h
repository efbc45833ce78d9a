// Failures and large allocations, as a report holds them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ledger/event_record.h"
#include "model/devices.h"
#include "model/site.h"
#include "model/verdict.h"

namespace memwatch::report {

struct Diagnosis {
  Verdict verdict = Verdict::kUnknown;
  bool out_of_memory = false;      // Only when that is certain.
  std::vector<std::string> cause;  // The first sentence follows the verdict; the rest is evidence.
  std::string next;
  bool holders_matter = false;  // Freeing would have helped. It shapes `next`, and is not saved.
};

enum class Outcome : std::uint8_t { kUnresolved, kSurvived, kRetried };
template <>
inline constexpr auto kNames<Outcome> = names("unresolved", "survived", "retried");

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
  Memory memory;
  std::uint64_t rss_bytes = 0;
  std::vector<Site> holders;  // One for each row, heaviest first.
  std::optional<DeviceState> device;
  std::vector<Pin> pins;  // For fragmentation; the worst first.

  // What the holders' shares are of.
  [[nodiscard]] std::uint64_t held_bytes() const {
    std::uint64_t bytes = 0;
    for (const auto& [other, usage] : memory)
      bytes += other == space || (is_host(other) && is_host(space)) ? usage.all.live_bytes : 0;
    return bytes;
  }
};

}  // namespace memwatch::report
