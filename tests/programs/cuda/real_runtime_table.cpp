// Starts NVIDIA's runtime, then prints whose function it has stored for each driver call.
// Over a mock driver the runtime never gets as far as calling them.
#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <cstring>

#include "hooks/cuda/nvidia.h"
#include "scenario.h"

namespace {

bool is_in_a_library_table(void* function) {
  return dl_iterate_phdr(
             [](dl_phdr_info* object, std::size_t, void* wanted) {
               const std::string_view name = object->dlpi_name;
               if (!name.empty() && name.find("libcudart") == name.npos) return 0;
               for (const ElfW(Phdr) & segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
                 if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) == 0) continue;
                 const std::span words(
                     reinterpret_cast<void**>((object->dlpi_addr + segment.p_vaddr) / 8 * 8),
                     segment.p_memsz / 8);
                 if (std::ranges::count(words, wanted) != 0) return 1;
               }
               return 0;
             },
             function) != 0;
}

}  // namespace

int main() {
  void* block = nullptr;
  cudaMalloc(&block, 1);
  void* driver = dlopen("libcuda.so.1", RTLD_NOW);
  for (const char* symbol :
       {"cuMemAlloc_v2", "cuMemFree_v2", "cuMemAllocPitch_v2", "cuMemAllocManaged",
        "cuMemHostAlloc", "cuMemHostRegister_v2", "cuMemAllocAsync", "cuMemAllocAsync_ptsz",
        "cuMemFreeAsync_ptsz", "cuMemAllocFromPoolAsync", "cuArray3DCreate_v2",
        "cuMipmappedArrayCreate", "cuDevicePrimaryCtxRetain", "cuDevicePrimaryCtxReset"}) {
    void* function = dlsym(driver, symbol);
    Dl_info owner{};
    const bool stored = is_in_a_library_table(function) && dladdr(function, &owner) != 0;
    std::printf("%s %s\n", symbol, stored ? basename(owner.dli_fname) : "absent");
  }
}
