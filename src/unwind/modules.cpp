#include "unwind/modules.h"

#include <sys/auxv.h>

#include <algorithm>
#include <chrono>
#include <climits>
#include <cstring>

#include "base/hash.h"
#include "base/output_path.h"
#include "base/system.h"
#include "unwind/loaded_objects.h"

namespace memwatch::unwind {
namespace {

using ledger::kModuleLimit;
using ledger::kNoModule;

std::span<const ElfW(Phdr)> segments_of(const link_map& object) {
  if (&object == first_object()) {
    return {reinterpret_cast<const ElfW(Phdr)*>(getauxval(AT_PHDR)), getauxval(AT_PHNUM)};
  }
  // A shared object's first segment maps its ELF header.
  const std::uintptr_t start = start_of(object);
  if (!sys::is_readable(start)) return {};
  const auto& header = *reinterpret_cast<const ElfW(Ehdr)*>(start);
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) return {};
  const std::span segments(reinterpret_cast<const ElfW(Phdr)*>(start + header.e_phoff),
                           header.e_phnum);
  const auto first = reinterpret_cast<std::uintptr_t>(segments.data());
  if (!sys::is_readable(first) || !sys::is_readable(first + segments.size_bytes() - arch::kWord)) {
    return {};
  }
  return segments;
}

std::span<const std::uint8_t> contents(const Module& module, const ElfW(Phdr) & segment) {
  return {reinterpret_cast<const std::uint8_t*>(module.bias + segment.p_vaddr), segment.p_filesz};
}

void read_build_id(const ElfW(Phdr) & notes, Module& module) {
  const std::size_t alignment = notes.p_align == 8 ? 8 : 4;
  const auto aligned = [&](std::size_t size) { return (size + alignment - 1) & ~(alignment - 1); };
  for (auto rest = contents(module, notes); rest.size() >= sizeof(ElfW(Nhdr));) {
    const auto& note = *reinterpret_cast<const ElfW(Nhdr)*>(rest.data());
    const std::size_t value_offset = aligned(sizeof note + note.n_namesz);
    const std::size_t size = aligned(value_offset + note.n_descsz);
    if (size > rest.size()) return;
    if (note.n_type == NT_GNU_BUILD_ID && note.n_descsz <= module.build_id.size() &&
        note.n_namesz == sizeof "GNU" && std::memcmp(&note + 1, "GNU", sizeof "GNU") == 0) {
      module.build_id_size = note.n_descsz;
      std::ranges::copy(rest.subspan(value_offset, note.n_descsz), module.build_id.begin());
    }
    rest = rest.subspan(size);
  }
}

Module locate(const link_map& object) {
  Module module{};
  module.bias = object.l_addr;
  module.segments = segments_of(object);
  module.is_memwatch = &object == own_object();
  // The range is the code's only: glibc 2.28's loader has a 2 MiB gap before its data, where other
  // objects land.
  for (const ElfW(Phdr) & segment : module.segments) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0) continue;
    const std::uintptr_t start = module.bias + segment.p_vaddr;
    module.start = module.end == 0 ? start : std::min(module.start, start);
    module.end = std::max(module.end, start + segment.p_memsz);
  }
  return module;
}

void identify(Module& module, std::string_view path) {
  module.fingerprint = module.bias;
  const auto mix = [&](const auto& bytes) {
    for (const auto byte : bytes) module.fingerprint = hash_step(module.fingerprint, byte);
  };
  for (const ElfW(Phdr) & segment : module.segments) {
    if (segment.p_type == PT_NOTE) read_build_id(segment, module);
  }
  mix(path);
  mix(module.build_id);
  // With no build id, the index of functions tells one build from another.
  for (const ElfW(Phdr) & segment : module.segments) {
    if (segment.p_type == PT_GNU_EH_FRAME && module.build_id_size == 0) {
      mix(contents(module, segment));
    }
  }
}

void write_path(const link_map& object, TextWriter& out) {
  if (&object != first_object()) {
    write_absolute_path(object.l_name, out);
    return;
  }
  // When the loader is run by hand it is /proc/self/exe, and there is no AT_BASE.
  std::array<char, PATH_MAX> target{};
  if (getauxval(AT_BASE) != 0 &&
      sys::call(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", target.data(), target.size()) > 0) {
    out << field_text(target);
  } else if (const auto* started_as = reinterpret_cast<const char*>(getauxval(AT_EXECFN))) {
    write_absolute_path(started_as, out);
  }
}

}  // namespace

bool Module::has_code_at(std::uintptr_t address, std::size_t bytes) const {
  return std::ranges::any_of(segments, [&](const ElfW(Phdr) & segment) {
    const std::uintptr_t first = bias + segment.p_vaddr;
    return segment.p_type == PT_LOAD && (segment.p_flags & (PF_X | PF_R)) == (PF_X | PF_R) &&
           address >= first && address + bytes <= first + segment.p_memsz;
  });
}

ModuleId Modules::find(std::uintptr_t address) {
  for (ModuleId id = 1; id < kModuleLimit; ++id) {
    const Module* module = modules_[id].load(std::memory_order_acquire);
    if (module == nullptr) break;
    if (module->contains(address) && is_loaded(id)) return id;
  }
  // Sequentially consistent with the load in note_loader_free: either the loader waits for this
  // reader, or its unlinking came first and the reader cannot reach the freed link_map.
  list_readers_.fetch_add(1);
  const ModuleId id = add(address);
  list_readers_.fetch_sub(1);
  return id;
}

ModuleId Modules::add(std::uintptr_t address) {
  const link_map* object = object_below(address);
  if (object == nullptr) return kNoModule;
  // Code lies below the dynamic section in all but rewritten files. Any other address may be JIT
  // code above an object that is being unmapped, whose headers must not be read.
  const bool surely_inside = address < reinterpret_cast<std::uintptr_t>(object->l_ld);
  for (ModuleId id = 1; id < kModuleLimit && modules_[id].load() != nullptr; ++id) {
    if (objects_[id].load() == object) return get(id).contains(address) ? id : kNoModule;
  }
  if (!surely_inside && unloading()) return kNoModule;

  Module module = locate(*object);
  if (module.segments.empty()) return kNoModule;
  TextBuffer<PATH_MAX - sizeof(ledger::ModuleRecord)> path;
  write_path(*object, path);
  identify(module, path.view());
  const ModuleId id = intern(module, path.view());
  if (id != kNoModule) objects_[id].store(object);
  return module.contains(address) ? id : kNoModule;
}

ModuleId Modules::intern(const Module& module, std::string_view path) {
  Module* added = nullptr;
  for (ModuleId id = 1; id < kModuleLimit; ++id) {
    const Module* existing = modules_[id].load(std::memory_order_acquire);
    if (existing == nullptr) {
      if (added == nullptr) {
        added = arena_.make<Module>(Need::kUrgent, path.size());
        if (added == nullptr) return kNoModule;
        *added = module;
        added->path_size = path.size();
        std::ranges::copy(path, ledger::tail_of<char>(*added));
      }
      if (modules_[id].compare_exchange_strong(existing, added)) return id;
    }
    if (existing->fingerprint == module.fingerprint) return id;
  }
  if (on_full_ != nullptr) on_full_();
  return kNoModule;
}

bool Modules::note_loader_free(const void* block) {
  // Orders the loader's unlinking, a plain store, before the load of the readers' count; see find.
  std::atomic_thread_fence(std::memory_order_seq_cst);
  // The wait for readers is bounded, because a debugger may have stopped one.
  for (int tries = 0; list_readers_.load() != 0 && tries < 10'000; ++tries) {
    const timespec pause{0, 20'000};
    sys::call(SYS_nanosleep, &pause, nullptr);
  }
  bool unloaded = false;
  for (ModuleId id = 1; id < kModuleLimit && modules_[id].load() != nullptr; ++id) {
    if (objects_[id].load() != block) continue;
    objects_[id].store(nullptr);
    unloaded = true;
  }
  return unloaded;
}

}  // namespace memwatch::unwind
