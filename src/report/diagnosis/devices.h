// What a process's ledger says about its use of CUDA, beyond the totals.
#pragma once

#include <string>
#include <vector>

#include "report/ledger_file.h"

namespace memwatch::report {

struct Devices {
  bool watched = false;
  std::vector<std::string> notes;
};

Devices read_devices(const LedgerView& view);

}  // namespace memwatch::report
