#include "python/function_records.h"

#include <algorithm>

namespace memwatch::python {

using ledger::Origin;

Origin FunctionRecords::origin_of(const String& path, std::uint64_t path_hash) {
  std::uint64_t& entry = origins_[(path_hash >> 48) % origins_.size()];
  if (entry >> 8 != path_hash >> 8) {
    TextWriter text(text_);
    path.write(text);
    entry = path_hash >> 8 << 8 | static_cast<std::uint8_t>(ledger::origin_of(text.view()));
  }
  return static_cast<Origin>(entry & 0xFF);
}

bool FunctionRecords::write(const Function& function, ledger::Writer& writer,
                            ledger::Appender& records, Need need) {
  auto& set = written_[function.id % written_.size()];
  if (std::ranges::find(set, function.id) != set.end()) return true;

  TextWriter text(text_);
  function.code.name().write(text);
  function.code.path().write(text << '\0');
  text << '\0';
  if (function.imported_module) function.imported_module->write(text, '.');
  auto* record = records.append<ledger::PythonRecord>(writer, need, text.view().size());
  if (record == nullptr) return false;
  record->id = function.id;
  std::ranges::copy(text.view(), ledger::tail_of<char>(*record));
  publish(*record);
  std::shift_right(set.begin(), set.end(), 1);
  set[0] = function.id;
  return true;
}

}  // namespace memwatch::python
