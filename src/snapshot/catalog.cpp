#include "snapshot/catalog.h"

#include <algorithm>

namespace memwatch::report {

Catalog read_catalog(const LedgerView& view) {
  Catalog catalog;
  view.for_each<ledger::SiteRecord>([&](const ledger::SiteRecord& site, auto tail) {
    catalog.sites[site.id] = {ledger::stack_of(site, tail), site.late != 0};
  });
  view.for_each<ledger::ModuleRecord>([&](const ledger::ModuleRecord& module, auto tail) {
    const std::size_t id_size = std::min<std::size_t>(module.build_id_size, module.build_id.size());
    catalog.modules[module.id] = {std::string(ledger::text_of(tail)),
                                  {module.build_id.begin(), module.build_id.begin() + id_size},
                                  module.bias,
                                  module.file_version,
                                  module.is_memwatch != 0};
  });
  view.for_each<ledger::PythonRecord>([&](const ledger::PythonRecord& record, auto tail) {
    PythonFunction& function = catalog.functions[record.id];
    for (std::string_view* text : {&function.name, &function.path, &function.imports}) {
      *text = ledger::text_of(tail);
      tail = tail.subspan(std::min(text->size() + 1, tail.size()));
    }
  });
  view.for_each<ledger::InterpreterRecord>([&](const ledger::InterpreterRecord& python, auto) {
    if (python.understood == 0) {
      catalog.unread_python = ledger::text_of(std::as_bytes(std::span(python.version)));
      return;
    }
    catalog.has_python_frames = true;
    catalog.modules[python.module].is_interpreter = true;
  });
  return catalog;
}

}  // namespace memwatch::report
