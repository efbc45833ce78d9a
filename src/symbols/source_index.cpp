#include "symbols/source_index.h"

#include <dwarf.h>

#include <algorithm>
#include <filesystem>

#include "symbols/function_name.h"

namespace memwatch::report {
namespace {

const char* string_attribute(Dwarf_Die& entry, unsigned name) {
  Dwarf_Attribute attribute;
  return dwarf_formstring(dwarf_attr_integrate(&entry, name, &attribute));
}

Dwarf_Word number_attribute(Dwarf_Die& entry, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  dwarf_formudata(dwarf_attr(&entry, name, &attribute), &value);
  return value;
}

std::string name_of(Dwarf_Die& function, const char* symbol) {
  for (const char* name :
       {string_attribute(function, DW_AT_linkage_name),
        string_attribute(function, DW_AT_MIPS_linkage_name),
        symbol != nullptr && std::string_view(symbol).starts_with("_Z") ? symbol : nullptr,
        string_attribute(function, DW_AT_name), symbol}) {
    if (name != nullptr) return function_name(name);
  }
  return {};
}

std::string source_path(Dwarf_Die& unit, const char* file) {
  if (file == nullptr) return {};
  const char* directory = string_attribute(unit, DW_AT_comp_dir);
  return (std::filesystem::path(directory == nullptr ? "" : directory) / file).lexically_normal();
}

// With -gsplit-dwarf the unit in the program is a skeleton of one in a .dwo file.
Dwarf_Die full_unit(Dwarf_Die& unit) {
  std::uint8_t type = 0;
  Dwarf_Die split{};
  dwarf_cu_info(unit.cu, nullptr, &type, nullptr, &split, nullptr, nullptr, nullptr);
  return type == DW_UT_skeleton && split.cu != nullptr ? split : unit;
}

// The function, then each call inlined around the address.
std::vector<Dwarf_Die> calls_around(Dwarf_Die function, std::uint64_t address) {
  std::vector calls = {function};
  Dwarf_Die child;
  for (int status = dwarf_child(&function, &child); status == 0;) {
    const int tag = dwarf_tag(&child);
    const bool is_scope = tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block;
    if (is_scope && dwarf_haspc(&child, address) == 1) {
      if (tag == DW_TAG_inlined_subroutine) calls.push_back(child);
      status = dwarf_child(&child, &child);
    } else {
      status = dwarf_siblingof(&child, &child);
    }
  }
  return calls;
}

}  // namespace

SourceIndex::SourceIndex(Dwarf* dwarf) {
  Dwarf_CU* unit = nullptr;
  Dwarf_Die entry;
  while (dwarf_get_units(dwarf, unit, &unit, nullptr, nullptr, &entry, nullptr) == 0) {
    add_ranges(entry, units_);
  }
  std::ranges::stable_sort(units_, {}, &Range::start);
}

void SourceIndex::add_ranges(Dwarf_Die& entry, std::vector<Range>& ranges) {
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  for (std::ptrdiff_t next = 0; (next = dwarf_ranges(&entry, next, &base, &start, &end)) > 0;) {
    // The linker moves code that it discarded to address 0 or 1.
    if (start > 1 && start < end) ranges.push_back({start, end, entry});
  }
}

Dwarf_Die* SourceIndex::entry_at(std::vector<Range>& ranges, std::uint64_t address) {
  const auto after = std::ranges::upper_bound(ranges, address, {}, &Range::start);
  if (after == ranges.begin() || address >= std::prev(after)->end) return nullptr;
  return &std::prev(after)->entry;
}

std::vector<SourceIndex::Range>& SourceIndex::functions_of(Dwarf_Die& unit) {
  const auto [place, is_new] = functions_.try_emplace(unit.addr);
  if (is_new) {
    const auto add = [](Dwarf_Die* function, void* ranges) {
      add_ranges(*function, *static_cast<std::vector<Range>*>(ranges));
      return static_cast<int>(DWARF_CB_OK);
    };
    dwarf_getfuncs(&unit, add, &place->second, 0);
    std::ranges::stable_sort(place->second, {}, &Range::start);
  }
  return place->second;
}

std::vector<Frame> SourceIndex::frames_at(std::uint64_t address, const char* symbol) {
  Dwarf_Die* skeleton = entry_at(units_, address);
  if (skeleton == nullptr) return {};
  Frame frame;
  if (Dwarf_Line* line = dwarf_getsrc_die(skeleton, address)) {
    frame.path = source_path(*skeleton, dwarf_linesrc(line, nullptr, nullptr));
    dwarf_lineno(line, &frame.line);
  }
  Dwarf_Die unit = full_unit(*skeleton);
  const Dwarf_Die* function = entry_at(functions_of(unit), address);
  if (function == nullptr) {
    if (symbol != nullptr) frame.function = function_name(symbol);
    return {frame};
  }

  Dwarf_Files* files = nullptr;
  dwarf_getsrcfiles(&unit, &files, nullptr);
  std::vector<Frame> frames;
  for (std::vector calls = calls_around(*function, address); !calls.empty(); calls.pop_back()) {
    Dwarf_Die& call = calls.back();
    frame.inlined = calls.size() > 1;
    frame.function = name_of(call, frame.inlined ? nullptr : symbol);
    frames.push_back(frame);
    // An inlined call says where its caller was.
    frame.path = source_path(
        *skeleton, dwarf_filesrc(files, number_attribute(call, DW_AT_call_file), nullptr, nullptr));
    frame.line = static_cast<int>(number_attribute(call, DW_AT_call_line));
  }
  return frames;
}

}  // namespace memwatch::report
