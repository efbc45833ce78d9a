// The symbols and debug information of one ELF file.
#pragma once

#include <elfutils/libdwfl.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "snapshot/catalog.h"
#include "symbols/source_index.h"

namespace memwatch::report {

class ModuleSymbols {
 public:
  explicit ModuleSymbols(const ModuleFile& file);

  // False when the file is missing, or is no longer the build that the process loaded.
  [[nodiscard]] bool is_usable() const { return module_ != nullptr; }

  // At least one frame, innermost first. Sets function, path, line and inlined.
  std::vector<Frame> frames_at(std::uint64_t offset, bool with_source);

 private:
  struct Symbol {
    std::uint64_t start;
    std::uint64_t size;
    const char* name;
  };

  static constexpr unsigned kIndexBits = 26;

  [[nodiscard]] Symbol symbol(int index) const;  // Of size 0 unless it is a function.
  void read_symbols();
  [[nodiscard]] const char* symbol_at(std::uint64_t offset) const;

  std::unique_ptr<Dwfl, decltype(&dwfl_end)> session_;
  Dwfl_Module* module_ = nullptr;
  // Each one's start, above its index, sorted: libdw's own lookup scans the table every time.
  // Packed, because libtorch has half a million.
  std::vector<std::uint64_t> functions_;
  bool looked_for_source_ = false;
  Dwarf_Addr source_bias_ = 0;
  std::optional<SourceIndex> source_;
};

}  // namespace memwatch::report
