// Python functions' names and paths: who wrote them, and their copies in the ledger.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "ledger/python_record.h"
#include "ledger/writer.h"
#include "python/objects.h"

namespace memwatch::python {

// One per thread. Both tables are keyed by content, so a reused address cannot mislead them, and
// lossy: a forgotten function is written again.
class FunctionRecords {
 public:
  ledger::Origin origin_of(const String& path, std::uint64_t path_hash);

  struct Function {
    ledger::FunctionId id;
    Code code;
    std::optional<String> imported_module;
  };

  // False when the ledger has no room.
  bool write(const Function& function, ledger::Writer& writer, ledger::Appender& records,
             Need need);

 private:
  std::array<std::uint64_t, 512> origins_;  // A path's hash, with its origin in the lowest byte.
  std::array<std::array<ledger::FunctionId, 4>, 1024> written_;
  std::array<char, ledger::kPageSize - sizeof(ledger::PythonRecord)> text_;
};

}  // namespace memwatch::python
