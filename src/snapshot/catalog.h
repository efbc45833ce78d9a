#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "ledger/python_record.h"
#include "snapshot/snapshot.h"

namespace memwatch::report {

struct ModuleFile {
  std::string path;
  std::vector<std::uint8_t> build_id;
  std::uint64_t bias = 0;
  std::int64_t file_version = 0;
  bool is_memwatch = false;
  bool is_interpreter = false;  // Its Python frames were recorded.
};

// The texts point into the view.
struct PythonFunction {
  std::string_view name;
  std::string_view path;
  std::string_view imports;
};

// What never changes once written. The stacks point into the view.
struct Catalog {
  struct Entry {
    ledger::Stack stack;
    bool late = false;
  };
  std::unordered_map<SiteId, Entry> sites;
  std::unordered_map<ledger::ModuleId, ModuleFile> modules;
  std::unordered_map<ledger::FunctionId, PythonFunction> functions;
  bool has_python_frames = false;
  std::string unread_python;  // The version of an interpreter whose frames could not be read.
};
Catalog read_catalog(const LedgerView& view);

}  // namespace memwatch::report
