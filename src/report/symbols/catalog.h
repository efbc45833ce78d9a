#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "report/snapshot.h"

namespace memwatch::report {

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

}  // namespace memwatch::report
