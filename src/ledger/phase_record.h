// The ledger's records of memwatch_mark. One thread at a time rewrites them in place, so a reader
// that comes during a mark may see a mix of two phases.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "ledger/layout.h"

namespace memwatch::ledger {

struct PhaseName {
  std::uint64_t digest;        // Of the whole name.
  std::array<char, 256> text;  // Empty outside any phase.
};

// The phase that the process is in. A ledger has one, from its first mark on.
struct OpenPhaseRecord {
  static constexpr RecordKind kKind = RecordKind::kOpenPhase;
  RecordHeader header;
  std::uint64_t ordinal;   // Marks so far.
  std::uint64_t unlisted;  // Stretches that have no PhaseRecord.
  PhaseName name;
  std::array<std::int64_t, kSpaceCount> live_at_start;
};

// The stretches of one name that have ended.
struct PhaseTotal {
  struct Column {
    Space space;
    std::int64_t peak;
    std::int64_t rise;
    std::int64_t kept;
  };

  std::uint64_t ordinal;  // That of the first stretch.
  std::uint64_t count;
  PhaseName name;
  // A column for each space before the devices, one for the fullest device, and one for the
  // fullest cache.
  std::array<Column, index_of(Space::kFirstDevice) + 2> columns;

  static PhaseTotal named_as(const OpenPhaseRecord& open) {
    return {open.ordinal, 0, open.name, {}};
  }

  // Ends a stretch. live_in(space) gives the bytes that are live now.
  void add(const OpenPhaseRecord& open, const Gauges& gauges, const auto& live_in) {
    ++count;
    for (std::size_t index = 0; index < kSpaceCount; ++index) {
      const auto space = static_cast<Space>(index);
      const std::int64_t start = open.live_at_start[index];
      const std::int64_t live = live_in(space);
      const std::int64_t peak = std::max({gauges[index].phase_peak.get(), start, live});
      Column& column = is_cache(space) ? columns.back()
                                       : columns[std::min(index, index_of(Space::kFirstDevice))];
      if (column.space != space && peak > column.peak) column = {space, 0, 0, 0};
      if (column.space != space) continue;
      column.peak = std::max(column.peak, peak);
      column.rise = std::max(column.rise, peak - start);
      column.kept += live - start;
    }
  }
};

struct PhaseRecord {
  static constexpr RecordKind kKind = RecordKind::kPhase;
  RecordHeader header;
  PhaseTotal total;
};

}  // namespace memwatch::ledger
