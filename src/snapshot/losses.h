// What a process's ledger lacks, and why.
#pragma once

#include <string>
#include <vector>

#include "snapshot/ledger_file.h"

namespace memwatch::report {

// One sentence for each loss, about the program called `name`.
std::vector<std::string> losses_of(const LedgerFile& ledger, std::string_view name);

}  // namespace memwatch::report
