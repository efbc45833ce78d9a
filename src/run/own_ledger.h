// A process's view of its own ledger.
#pragma once

#include "ledger/reader.h"
#include "ledger/writer.h"

namespace memwatch::run {

template <class Record>
void for_each_own(const ledger::Writer& writer, const auto& visit) {
  ledger::for_each_record<Record>(
      writer.page_count(), [&](std::uint32_t index) { return writer.page(index); }, visit);
}

inline ledger::SpaceSum sum_space(const ledger::Writer& writer, Space space) {
  const std::size_t index = index_of(space);
  ledger::SpaceSum sum;
  for_each_own<ledger::Counters>(writer, [&](const ledger::Counters& counters, auto /*tail*/) {
    if (counters.space == index) sum.add(counters, writer.header()->gauges[index]);
  });
  return sum;
}

}  // namespace memwatch::run
