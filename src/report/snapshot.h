// A ledger's contents as plain values.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "report/ledger_file.h"
#include "report/model.h"

namespace memwatch::report {

using ledger::SiteId;

struct SiteTotal {
  SiteId id;
  Space space;
  SiteFigures figures;
};

// The counts at one moment.
struct Snapshot {
  std::map<Space, SpaceUsage> memory;  // The heap, and every other space that was used.
  std::vector<SiteTotal> sites;
};
Snapshot take_snapshot(const LedgerView& view);

struct InsideFigures {
  std::uint64_t memwatch_bytes = 0;
  std::uint64_t malloc_bytes = 0;
  std::uint64_t device_free_bytes = 0;
  std::uint64_t device_total_bytes = 0;
};

// The record's offset in its ledger.
using EventId = std::size_t;

struct EventTotal {
  EventId id = 0;
  SiteId site = ledger::kNoSite;
  Space space{};
  std::string call;
  int error_code = 0;
  std::string error;
  std::string error_text;
  ledger::Request request;
  std::uint64_t count = 0;
  std::uint64_t order = 0;
  std::uint32_t snapshots_wanted = 0;
  InsideFigures inside;
  std::vector<std::pair<SiteId, std::uint64_t>> followers;
};
// In the order of their latest occurrence.
std::vector<EventTotal> read_events(const LedgerView& view);

struct ModuleFile {
  std::string path;
  std::vector<std::uint8_t> build_id;
  std::uint64_t bias = 0;
  bool is_memwatch = false;
};

// What never changes once written. The stacks point into the view.
struct Catalog {
  struct Entry {
    ledger::Stack stack;
    bool late = false;
  };
  std::unordered_map<SiteId, Entry> sites;
  std::unordered_map<ledger::ModuleId, ModuleFile> modules;
};
Catalog read_catalog(const LedgerView& view);

// Empty for a forked child. A command that was cut short ends with "...".
std::vector<std::string> read_command(const LedgerView& view);

}  // namespace memwatch::report
