// Bytecode offset -> source line. CPython's own PyCode_Addr2Line is not made for callers without
// the GIL: it reads tables that a tracer may be replacing.
#pragma once

#include <cstdint>

#include "python/objects.h"

namespace memwatch::python {

// `offset` is in bytes, and negative before the first instruction. 0 where there is no line.
std::int64_t line_at(int minor_version, Bytes table, int first_line, std::int64_t offset);

}  // namespace memwatch::python
