#pragma once

#include <sys/mman.h>

#include <new>

namespace memwatch::watcher {

// A value that the watcher and the children that it forks all see. It is never freed.
template <class Value>
Value& make_shared_with_children() {
  void* memory =
      mmap(nullptr, sizeof(Value), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  return *new (memory) Value();
}

}  // namespace memwatch::watcher
