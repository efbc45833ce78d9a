// Address -> source lines, inlined calls included, from one file's DWARF.
#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <map>
#include <vector>

#include "model/site.h"

namespace memwatch::report {

// libdw's own lookups need .debug_aranges, which clang leaves out, and scan a unit for each
// address.
class SourceIndex {
 public:
  explicit SourceIndex(Dwarf* dwarf);

  // Innermost first, with function, path, line and inlined set. Empty when there is nothing.
  // `symbol` names the outermost frame if the debug information has no qualified name for it.
  std::vector<Frame> frames_at(std::uint64_t address, const char* symbol);

 private:
  struct Range {
    std::uint64_t start;
    std::uint64_t end;
    Dwarf_Die entry;
  };

  static void add_ranges(Dwarf_Die& entry, std::vector<Range>& ranges);
  static Dwarf_Die* entry_at(std::vector<Range>& ranges, std::uint64_t address);
  std::vector<Range>& functions_of(Dwarf_Die& unit);

  std::vector<Range> units_;
  std::map<const void*, std::vector<Range>> functions_;
};

}  // namespace memwatch::report
