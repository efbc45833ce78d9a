// The loader's list of objects, and the symbols that they export.
//
// This stands in for dlsym, which allocates, takes the loader's lock and clears a pending dlerror.
#pragma once

#include <link.h>

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace memwatch::unwind {

const link_map* first_object();
const link_map* own_object();

// Call before the program can have used dlopen. The objects present then are never unloaded.
void note_initial_objects();

struct Definition {
  void* address = nullptr;
  const link_map* object = nullptr;
  bool versioned = false;
  std::size_t size = 0;
  bool is_variable = false;

  explicit operator bool() const { return address != nullptr; }
  template <class Function>
  [[nodiscard]] Function* as() const {
    return reinterpret_cast<Function*>(address);
  }
};

// The object must stay loaded during the call.
Definition find_in(const link_map& object, std::string_view name);

// Among the initial objects: the one that calls bind to, and the one they would without memwatch's.
Definition find_first(std::string_view name);
Definition find_next(std::string_view name);

// In the object that holds the code at `caller` and what it depends on, or failing that in any
// object but memwatch. This finds what dlopen loaded locally. Waits for the loader's list lock.
Definition find_for_caller(std::string_view name, const void* caller);

// In the library with that soname. `object` is set whenever it is loaded. Waits for the same lock.
Definition find_in_library(std::string_view soname, std::string_view name);

// Whether the object that holds the code at `caller` uses `name` from another object.
bool caller_imports(const void* caller, std::string_view name);

// Whether `first` exports a name with that prefix that is a variable in `second`.
bool shadows_variable(const link_map& first, std::string_view prefix, const link_map& second);

// Visits each word of the object in which the loader has put a symbol's address, other than to
// call.
void for_each_address_use(const link_map& object,
                          void (*visit)(std::string_view name, void** slot));

// Whether the loader is in the middle of unmapping objects.
bool unloading();

// Where a shared object's ELF header should be. 0 for a program with a fixed address.
std::uintptr_t start_of(const link_map& object);

// The object loaded nearest below `address`. The caller keeps the list from being freed.
const link_map* object_below(std::uintptr_t address);

}  // namespace memwatch::unwind
