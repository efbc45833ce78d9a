// Replaces only the basic operator new and delete. The runtime's other forms must still reach them.
#include <new>
#include <string>

#include "scenario.h"

namespace {

// A block that reached the wrong delete would crash it.
constexpr std::size_t kHeader = 16;
int news = 0;
int deletes = 0;

OPAQUE void use_every_unaligned_form() {
  operator delete(keep(operator new(1000)), 1000);
  operator delete(keep(operator new(1000, std::nothrow)), std::nothrow);
  operator delete[](keep(operator new[](1000)));
  operator delete[](keep(operator new[](1000, std::nothrow)), 1000);
  keep(std::string(999, 'x').data());
}

}  // namespace

OPAQUE void* operator new(std::size_t bytes) {
  ++news;
  auto* block = static_cast<char*>(malloc(bytes + kHeader));
  if (block == nullptr) throw std::bad_alloc();
  return block + kHeader;
}

OPAQUE void operator delete(void* block) noexcept {
  ++deletes;
  if (block != nullptr) free(static_cast<char*>(block) - kHeader);
}

int main() {
  use_every_unaligned_form();
  operator delete(keep(operator new(1024, std::align_val_t{64})), std::align_val_t{64});
  EXPECT(operator new[](keep(kImpossible), std::nothrow) == nullptr);
  std::printf("%d news, %d deletes\n", news, deletes);
}
