#include "symbols/module_symbols.h"

#include <sys/resource.h>

#include <algorithm>
#include <filesystem>
#include <span>
#include <utility>

#include "base/file_version.h"
#include "symbols/function_name.h"

namespace memwatch::report {
namespace {

// Looks for separate debug files by build id and by .gnu_debuglink.
constexpr Dwfl_Callbacks kCallbacks{dwfl_build_id_find_elf, dwfl_standard_find_debuginfo,
                                    dwfl_offline_section_address, nullptr};

bool has_build_id(Dwfl_Module* module, std::span<const std::uint8_t> expected) {
  const unsigned char* bits = nullptr;
  GElf_Addr address = 0;
  const int size = std::max(dwfl_module_build_id(module, &bits, &address), 0);
  return expected.empty() || std::ranges::equal(std::span(bits, size), expected);
}

// libdw maps a file as writable, so it counts against the limit that bounds the reading of symbols,
// though it takes only cache that the kernel can drop.
void exempt_from_data_limit(std::uint64_t bytes) {
  rlimit data{};
  getrlimit(RLIMIT_DATA, &data);
  data.rlim_cur += std::min<rlim_t>(bytes, data.rlim_max - data.rlim_cur);
  setrlimit(RLIMIT_DATA, &data);
}

}  // namespace

ModuleSymbols::ModuleSymbols(const ModuleFile& file) : session_(dwfl_begin(&kCallbacks), dwfl_end) {
  std::error_code ignored;
  if (session_ == nullptr || !std::filesystem::is_regular_file(file.path, ignored)) return;
  if (file.file_version != 0 && file.file_version != sys::file_version(file.path.c_str())) return;
  exempt_from_data_limit(std::filesystem::file_size(file.path, ignored));
  // A base of 0 makes addresses those of the file.
  Dwfl_Module* module =
      dwfl_report_elf(session_.get(), file.path.c_str(), file.path.c_str(), -1, 0, true);
  dwfl_report_end(session_.get(), nullptr, nullptr);
  if (module == nullptr || !has_build_id(module, file.build_id)) return;
  module_ = module;
  read_symbols();
}

ModuleSymbols::Symbol ModuleSymbols::symbol(int index) const {
  GElf_Sym entry;
  GElf_Addr start = 0;
  const char* name =
      dwfl_module_getsym_info(module_, index, &entry, &start, nullptr, nullptr, nullptr);
  if (name == nullptr || GELF_ST_TYPE(entry.st_info) != STT_FUNC) return {};
  return {start, entry.st_size, name};
}

void ModuleSymbols::read_symbols() {
  const int count = std::clamp(dwfl_module_getsymtab(module_), 0, 1 << kIndexBits);
  functions_.reserve(count);
  for (int index = 1; index < count; ++index) {
    const Symbol function = symbol(index);
    if (function.size != 0) functions_.push_back(function.start << kIndexBits | index);
  }
  // Global symbols follow local ones, so the last of several aliases is the public one.
  std::ranges::sort(functions_);
}

const char* ModuleSymbols::symbol_at(std::uint64_t offset) const {
  const auto after = std::ranges::lower_bound(functions_, (offset + 1) << kIndexBits);
  if (after == functions_.begin()) return nullptr;
  const Symbol function = symbol(static_cast<int>(*std::prev(after) % (1U << kIndexBits)));
  return offset - function.start < function.size ? function.name : nullptr;
}

std::vector<Frame> ModuleSymbols::frames_at(std::uint64_t offset, bool with_source) {
  const char* symbol = symbol_at(offset);
  if (with_source && is_usable() && !std::exchange(looked_for_source_, true)) {
    if (Dwarf* dwarf = dwfl_module_getdwarf(module_, &source_bias_)) source_.emplace(dwarf);
  }
  std::vector<Frame> frames;
  if (with_source && source_) frames = source_->frames_at(offset - source_bias_, symbol);
  if (frames.empty())
    frames.emplace_back().function = symbol == nullptr ? "" : function_name(symbol);
  return frames;
}

}  // namespace memwatch::report
