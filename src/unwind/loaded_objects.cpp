#include "unwind/loaded_objects.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "arch/machine.h"

// Weak, so that the library does not name the loader as a dependency.
#pragma weak _r_debug

namespace memwatch::unwind {
namespace {

constinit const link_map* last_initial_object = nullptr;

class DynamicSection {
 public:
  explicit DynamicSection(const link_map& object) : object_(object) {
    for (const ElfW(Dyn)* entry = object.l_ld; entry != nullptr && entry->d_tag != DT_NULL;
         ++entry) {
      switch (entry->d_tag) {
        case DT_STRTAB: strings_ = pointer<char>(*entry); break;
        case DT_SYMTAB: symbols_ = pointer<ElfW(Sym)>(*entry); break;
        case DT_VERSYM: versions_ = pointer<ElfW(Versym)>(*entry); break;
        case DT_GNU_HASH: gnu_hash_ = pointer<std::uint32_t>(*entry); break;
        case DT_HASH: classic_hash_ = pointer<std::uint32_t>(*entry); break;
        case DT_RELA: relocations_ = pointer<ElfW(Rela)>(*entry); break;
        case DT_RELASZ: relocation_count_ = entry->d_un.d_val / sizeof(ElfW(Rela)); break;
        default: break;
      }
    }
  }

  // Prefers the default version, as a new link would.
  [[nodiscard]] Definition find(std::string_view name) const {
    constexpr ElfW(Versym) kHidden = 0x8000;
    Definition found;
    for_each_candidate(name, [&](std::uint32_t index) {
      const ElfW(Sym)& symbol = symbols_[index];
      if (symbol.st_shndx == SHN_UNDEF || name != strings_ + symbol.st_name) return;
      const ElfW(Versym) version = versions_ == nullptr ? 0 : versions_[index];
      if (found && (version & kHidden) != 0) return;
      auto* address = reinterpret_cast<void*>(object_.l_addr + symbol.st_value);
      if (ELF64_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC) {
        address = reinterpret_cast<void* (*)()>(address)();
      }
      found = {address, &object_, (version & ~kHidden) > VER_NDX_GLOBAL, symbol.st_size,
               ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT};
    });
    return found;
  }

  [[nodiscard]] bool imports(std::string_view name) const {
    // The GNU table leaves out the undefined symbols, which come first.
    const std::uint32_t* table = gnu_hash_ != nullptr ? gnu_hash_ : classic_hash_;
    for (std::uint32_t index = 1; table != nullptr && index < table[1]; ++index) {
      const ElfW(Sym)& symbol = symbols_[index];
      if (symbol.st_shndx == SHN_UNDEF && name == strings_ + symbol.st_name) return true;
    }
    return false;
  }

  void for_each_export(const auto& visit) const {
    const auto visit_name = [&](std::uint32_t index) { visit(name_of(index)); };
    for (std::uint32_t bucket = 0; gnu_hash_ != nullptr && bucket < gnu_hash_[0]; ++bucket) {
      for_each_in_bucket(bucket, [&](std::uint32_t index, auto /*hash*/) { visit_name(index); });
    }
    if (gnu_hash_ == nullptr) for_each_candidate({}, visit_name);
  }

  void for_each_address_use(const auto& visit) const {
    for (const ElfW(Rela) & use : std::span(relocations_, relocation_count_)) {
      if (std::ranges::count(arch::kAddressRelocations, ELF64_R_TYPE(use.r_info)) == 0) continue;
      visit(name_of(ELF64_R_SYM(use.r_info)),
            reinterpret_cast<void**>(object_.l_addr + use.r_offset));
    }
  }

  void for_each_name(ElfW(Sxword) tag, const auto& visit) const {
    if (strings_ == nullptr) return;
    for (const ElfW(Dyn)* entry = object_.l_ld; entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag == tag) visit(std::string_view(strings_ + entry->d_un.d_val));
    }
  }

 private:
  // The loader relocates these in place, except where the section is read-only, as in the vDSO.
  // The comparison is signed: gVisor links its vDSO at the top of the address space, and an object
  // that is loaded below its link address has a negative bias.
  template <class Type>
  [[nodiscard]] const Type* pointer(const ElfW(Dyn) & entry) const {
    const ElfW(Addr) value = entry.d_un.d_ptr;
    const bool is_relocated =
        static_cast<std::intptr_t>(value) >= static_cast<std::intptr_t>(object_.l_addr);
    return reinterpret_cast<const Type*>(is_relocated ? value : value + object_.l_addr);
  }

  void for_each_candidate(std::string_view name, const auto& visit) const {
    if (gnu_hash_ == nullptr) {
      const std::uint32_t count = classic_hash_ == nullptr ? 0 : classic_hash_[1];
      for (std::uint32_t index = 1; index < count; ++index) visit(index);
      return;
    }
    std::uint32_t hash = 5381;
    for (const char character : name) hash = hash * 33 + static_cast<unsigned char>(character);
    if (gnu_hash_[0] == 0) return;
    for_each_in_bucket(hash % gnu_hash_[0], [&](std::uint32_t index, std::uint32_t stored) {
      if ((stored | 1) == (hash | 1)) visit(index);
    });
  }

  void for_each_in_bucket(std::uint32_t bucket, const auto& visit) const {
    const std::uint32_t bucket_count = gnu_hash_[0];
    const std::uint32_t first_hashed = gnu_hash_[1];
    const std::size_t filter_words = gnu_hash_[2];
    const std::uint32_t* buckets = gnu_hash_ + 4 + 2 * filter_words;
    const std::uint32_t* chain = buckets + bucket_count;
    for (std::uint32_t index = buckets[bucket]; index != 0; ++index) {
      // The lowest bit marks the end of a bucket.
      const std::uint32_t stored = chain[index - first_hashed];
      visit(index, stored);
      if ((stored & 1) != 0) break;
    }
  }

  [[nodiscard]] std::string_view name_of(std::size_t index) const {
    return strings_ + symbols_[index].st_name;
  }

  const link_map& object_;
  const char* strings_ = nullptr;
  const ElfW(Sym) * symbols_ = nullptr;
  const ElfW(Versym) * versions_ = nullptr;
  const std::uint32_t* gnu_hash_ = nullptr;
  const std::uint32_t* classic_hash_ = nullptr;
  const ElfW(Rela) * relocations_ = nullptr;
  std::size_t relocation_count_ = 0;
};

Definition find_among_initial(const link_map* from, std::string_view name) {
  for (const link_map* object = from; object != nullptr; object = object->l_next) {
    if (const Definition found = find_in(*object, name)) return found;
    if (object == last_initial_object) break;
  }
  return {};
}

const link_map* object_named(std::string_view needed) {
  for (const link_map* object = first_object(); object != nullptr; object = object->l_next) {
    bool matches = std::string_view(object->l_name).ends_with(needed);
    DynamicSection(*object).for_each_name(DT_SONAME, [&](auto name) { matches |= name == needed; });
    if (matches) return object;
  }
  return nullptr;
}

// Breadth first, as the loader searches.
Definition find_in_dependencies(const link_map& root, std::string_view name) {
  std::array<const link_map*, 128> queue{&root};
  std::size_t count = 1;
  for (std::size_t next = 0; next < count; ++next) {
    if (queue[next] == own_object()) continue;
    const DynamicSection section(*queue[next]);
    if (const Definition found = section.find(name)) return found;
    section.for_each_name(DT_NEEDED, [&](std::string_view needed) {
      const link_map* object = object_named(needed);
      if (object != nullptr && count < queue.size() && std::ranges::count(queue, object) == 0) {
        queue[count++] = object;
      }
    });
  }
  return {};
}

// Nothing is unloaded while a dl_iterate_phdr callback runs.
template <class Work>
void with_list_held(Work work) {
  dl_iterate_phdr(
      [](dl_phdr_info* /*info*/, std::size_t /*size*/, void* argument) {
        (*static_cast<Work*>(argument))();
        return 1;
      },
      &work);
}

}  // namespace

const link_map* first_object() { return _r_debug.r_map; }

const link_map* own_object() {
  const link_map* object = first_object();
  while (object->l_ld != _DYNAMIC) object = object->l_next;
  return object;
}

void note_initial_objects() {
  const link_map* object = first_object();
  while (object->l_next != nullptr) object = object->l_next;
  last_initial_object = object;
}

Definition find_in(const link_map& object, std::string_view name) {
  return DynamicSection(object).find(name);
}

Definition find_first(std::string_view name) { return find_among_initial(first_object(), name); }

Definition find_next(std::string_view name) {
  const link_map* own = own_object();
  return own == last_initial_object ? Definition() : find_among_initial(own->l_next, name);
}

Definition find_for_caller(std::string_view name, const void* caller) {
  Definition found;
  with_list_held([&] {
    const link_map* object = object_below(reinterpret_cast<std::uintptr_t>(caller));
    if (object != nullptr) found = find_in_dependencies(*object, name);
    for (object = first_object(); object != nullptr && !found; object = object->l_next) {
      if (object != own_object()) found = find_in(*object, name);
    }
  });
  return found;
}

Definition find_in_library(std::string_view soname, std::string_view name) {
  Definition found;
  with_list_held([&] {
    const link_map* library = object_named(soname);
    if (library != nullptr) found = find_in(*library, name);
    found.object = library;
  });
  return found;
}

bool caller_imports(const void* caller, std::string_view name) {
  bool imports = false;
  with_list_held([&] {
    const link_map* object = object_below(reinterpret_cast<std::uintptr_t>(caller));
    imports = object != nullptr && DynamicSection(*object).imports(name);
  });
  return imports;
}

bool shadows_variable(const link_map& first, std::string_view prefix, const link_map& second) {
  const DynamicSection shadowed(second);
  bool found = false;
  DynamicSection(first).for_each_export([&](std::string_view name) {
    found |= name.starts_with(prefix) && shadowed.find(name).is_variable;
  });
  return found;
}

void for_each_address_use(const link_map& object,
                          void (*visit)(std::string_view name, void** slot)) {
  DynamicSection(object).for_each_address_use(visit);
}

bool unloading() { return _r_debug.r_state == r_debug::RT_DELETE; }

std::uintptr_t start_of(const link_map& object) {
  // A bias above the object's own dynamic section has wrapped round, and is no address. That is
  // gVisor's vDSO, whose first page holds the section.
  const auto dynamic = reinterpret_cast<std::uintptr_t>(object.l_ld);
  return object.l_addr <= dynamic ? object.l_addr : dynamic / arch::kPageSize * arch::kPageSize;
}

const link_map* object_below(std::uintptr_t address) {
  const link_map* nearest = nullptr;
  for (const link_map* object = first_object(); object != nullptr; object = object->l_next) {
    const std::uintptr_t start = start_of(*object);
    if (start <= address && (nearest == nullptr || start > start_of(*nearest))) nearest = object;
  }
  return nearest;
}

}  // namespace memwatch::unwind
