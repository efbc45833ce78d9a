// driver ROUTE SCENARIO...: uses the driver API, through functions found by that route.
#include <dlfcn.h>

#include <cstdint>
#include <random>
#include <vector>

#include "hooks/cuda/nvidia.h"
#include "mock/settings.h"
#include "scenario.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

namespace {

std::string_view route;

void* in_driver(const char* symbol) { return dlsym(dlopen("libcuda.so.1", RTLD_NOW), symbol); }

void* entry_point(const char* name, int version, cuuint64_t flags = 0) {
  void* function = nullptr;
  CHECK(cuGetProcAddress_v2(name, &function, version, flags, nullptr));
  return function;
}

void* find(const char* name, const char* symbol, int version, void* linked) {
  const cuuint64_t flags = std::string_view(symbol).ends_with("_ptsz") ? 2 : 0;
  void* function = nullptr;
  if (route == "linked") return linked;
  if (route == "dlsym") return in_driver(symbol);
  if (route == "dlsym_default") return dlsym(RTLD_DEFAULT, symbol);
  if (route == "dlsym_next") return dlsym(RTLD_NEXT, symbol);
  if (route == "get_proc_v2") return entry_point(name, version, flags);
  // Newer than the headers, but with the same ABI. cuCtxCreate's is not the same.
  if (route == "get_proc_newer") return entry_point(name, name[2] == 'M' ? 14000 : version, flags);
  if (route == "get_proc_v1") {
    const auto get = reinterpret_cast<PFN_cuGetProcAddress_v11030>(in_driver("cuGetProcAddress"));
    CHECK(get(name, &function, version, flags));
  } else if (route == "runtime_by_version") {
    CHECK(cudaGetDriverEntryPointByVersion(name, &function, version, flags, nullptr));
  } else if (route == "runtime_11" && name[2] == 'M') {
    using Get = cudaError_t (*)(const char*, void**, unsigned long long, long junk);
    const auto get =
        reinterpret_cast<Get>(dlsym(dlopen("libcudart11.so", RTLD_NOW), "cudaGetDriverEntryPoint"));
    CHECK(get(name, &function, flags, 1));
  } else if (route == "runtime" && name[2] == 'M') {
    CHECK(cudaGetDriverEntryPoint(name, &function, flags, nullptr));
  }
  return function != nullptr ? function : linked;
}

#define CU(name, suffix, version)            \
  reinterpret_cast<PFN_##name##_v##version>( \
      find(#name, #name #suffix, version, reinterpret_cast<void*>(name##suffix)))

CUdeviceptr address;
CUcontext context;

void use_primary(CUdevice device) {
  CHECK(CU(cuDevicePrimaryCtxRetain, , 7000)(&context, device));
  CHECK(cuCtxSetCurrent(context));
}

CUmemAllocationProp on_device(int device) {
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, device};
  return properties;
}

CUmemGenericAllocationHandle create(std::size_t bytes, const CUmemAllocationProp& properties) {
  CUmemGenericAllocationHandle handle = 0;
  CHECK(CU(cuMemCreate, , 10020)(&handle, bytes, &properties, 0));
  return handle;
}

// On cuda:0, as memwatch has them.
std::uint64_t live_bytes() {
  std::uint64_t live = 0;
  const auto read = reinterpret_cast<int (*)(const char*, void*, std::size_t)>(
      dlsym(RTLD_DEFAULT, "memwatch_read_totals"));
  read("cuda:0", &live, sizeof live);
  return live;
}

void print_live() { std::printf("%lu ", live_bytes() / kMiB); }

// Removes a random element.
template <class Element>
Element draw(std::vector<Element>& elements, std::mt19937& random) {
  std::swap(elements[random() % elements.size()], elements.back());
  const Element drawn = elements.back();
  elements.pop_back();
  return drawn;
}

}  // namespace

SCENARIO(every_kind) {
  use_primary(0);
  std::size_t pitch = 0;
  void* host = nullptr;
  CUarray array = nullptr;
  const CUDA_ARRAY_DESCRIPTOR shape{100, 50, CU_AD_FORMAT_HALF, 2};
  CHECK(CU(cuMemAlloc, _v2, 3020)(&address, 1));
  CHECK(CU(cuMemFree, _v2, 3020)(address));
  CHECK(CU(cuMemAllocAsync, , 11020)(&address, 20, nullptr));
  CHECK(CU(cuMemFreeAsync, , 11020)(address, nullptr));
  CHECK(CU(cuMemAllocAsync, _ptsz, 11020)(&address, 300, nullptr));
  CHECK(CU(cuMemFreeAsync, _ptsz, 11020)(address, nullptr));
  CHECK(CU(cuMemAllocPitch, _v2, 3020)(&address, &pitch, 500, 4, 4));
  CHECK(CU(cuMemFree, _v2, 3020)(address));
  CHECK(CU(cuArrayCreate, _v2, 3020)(&array, &shape));
  CHECK(CU(cuArrayDestroy, , 2000)(array));
  CHECK(CU(cuMemAllocManaged, , 6000)(&address, 7000, CU_MEM_ATTACH_GLOBAL));
  CHECK(CU(cuMemFree, _v2, 3020)(address));
  CHECK(CU(cuMemAllocHost, _v2, 3020)(&host, 8000));
  CHECK(CU(cuMemFreeHost, , 2000)(host));
  CHECK(CU(cuMemRelease, , 10020)(create(2 * kMiB, on_device(0))));

  CUgraph graph = nullptr;
  CHECK(cuStreamBeginCapture_v2(CU_STREAM_PER_THREAD, CU_STREAM_CAPTURE_MODE_GLOBAL));
  CHECK(CU(cuMemAllocAsync, _ptsz, 11020)(&address, kMiB, nullptr));
  CHECK(cuStreamEndCapture(CU_STREAM_PER_THREAD, &graph));
}

SCENARIO(other_abis) {
  CUdeviceptr_v1 narrow = 0;
  CHECK(reinterpret_cast<PFN_cuMemAlloc_v2000>(entry_point("cuMemAlloc", 2000))(&narrow, 5));
  EXPECT_EQUAL(narrow, 5);
  using Future = CUresult (*)(std::size_t, CUdeviceptr*);
  CHECK(reinterpret_cast<Future>(entry_point("cuMemAlloc", 99000))(6, &address));
  EXPECT_EQUAL(address, 6);
  EXPECT(entry_point("cuMemAllocSomethingElse", 13000) == nullptr);
}

SCENARIO(virtual_memory) {
  use_primary(0);
  CHECK(cuMemAddressReserve(&address, 64 * kMiB, 0, 0, 0));
  // Released right after mapping, as llama.cpp does.
  for (const std::size_t offset : {0 * kMiB, 4 * kMiB}) {
    const auto handle = create(4 * kMiB, on_device(0));
    CHECK(cuMemMap(address + offset, 4 * kMiB, 0, handle, 0));
    CHECK(cuMemRelease(handle));
  }
  print_live();
  EXPECT_EQUAL(cuMemUnmap(address, 2 * kMiB), CUDA_ERROR_INVALID_VALUE);
  print_live();
  CHECK(cuMemUnmap(address, 8 * kMiB));
  print_live();

  // Retained and released twice, as NCCL does.
  CUmemGenericAllocationHandle handle = create(2 * kMiB, on_device(0));
  CHECK(cuMemMap(address, 2 * kMiB, 0, handle, 0));
  CHECK(cuMemRetainAllocationHandle(&handle, reinterpret_cast<void*>(address)));
  CHECK(cuMemRelease(handle));
  CHECK(cuMemUnmap(address, 2 * kMiB));
  print_live();
  CHECK(cuMemRelease(handle));
  print_live();
}

SCENARIO(handles_elsewhere) {
  use_primary(0);
  CUmemAllocationProp properties = on_device(3);
  create(2 * kMiB, properties);
  properties.location.type = static_cast<CUmemLocationType>(3);  // On a NUMA node of the host.
  create(4 * kMiB, properties);
  properties.requestedHandleTypes = CU_MEM_HANDLE_TYPE_WIN32;
  CUmemGenericAllocationHandle handle = 0;
  EXPECT_EQUAL(cuMemCreate(&handle, 2 * kMiB, &properties, 0), CUDA_ERROR_NOT_PERMITTED);
}

SCENARIO(contexts) {
  use_primary(0);
  use_primary(0);
  CHECK(cuMemAlloc_v2(&address, kMiB));
  create(2 * kMiB, on_device(0));
  CHECK(CU(cuCtxCreate, _v3, 11040)(&context, nullptr, 0, 0, 0));
  CHECK(cuMemAlloc_v2(&address, 4 * kMiB));
  print_live();
  CHECK(CU(cuDevicePrimaryCtxRelease, _v2, 11000)(0));
  print_live();
  CHECK(CU(cuDevicePrimaryCtxRelease, _v2, 11000)(0));
  print_live();
  CHECK(CU(cuCtxDestroy, _v2, 4000)(context));
  print_live();
}

// The mock's own count is the model.
SCENARIO(random_calls) {
  constexpr std::size_t kPage = 2 * kMiB;
  std::mt19937 random(std::atoi(std::getenv("SEED")));
  std::vector<CUdeviceptr> blocks;
  std::vector<CUdeviceptr> mappings;
  std::vector<CUmemGenericAllocationHandle> references;
  use_primary(0);
  for (int step = 0; step < 3000; ++step) {
    const unsigned action = random() % 100;
    if (action < 25) {
      CHECK(cuMemAlloc_v2(&blocks.emplace_back(), 1 + random() % 4 * kMiB));
    } else if (action < 45 && !blocks.empty()) {
      CHECK(cuMemFree_v2(draw(blocks, random)));
    } else if (action < 55) {
      references.push_back(create(kPage, on_device(0)));
    } else if (action < 65 && !references.empty()) {
      CHECK(cuMemAddressReserve(&mappings.emplace_back(), kPage, 0, 0, 0));
      CHECK(cuMemMap(mappings.back(), kPage, 0, references[random() % references.size()], 0));
    } else if (action < 70 && !mappings.empty()) {
      auto* mapped = reinterpret_cast<void*>(mappings[random() % mappings.size()]);
      CHECK(cuMemRetainAllocationHandle(&references.emplace_back(), mapped));
    } else if (action < 87 && !references.empty()) {
      CHECK(cuMemRelease(draw(references, random)));
    } else if (action < 99 && !mappings.empty()) {
      CHECK(cuMemUnmap(draw(mappings, random), kPage));
    } else if (action == 99) {
      CHECK(cuDevicePrimaryCtxReset(0));
      blocks.clear();
      use_primary(0);
    }
    std::size_t free = 0;
    std::size_t total = 0;
    CHECK(cuMemGetInfo_v2(&free, &total));
    EXPECT_EQUAL(live_bytes(), total - free - mock::context_bytes());
  }
}

SCENARIO(create_context) { EXPECT_EQUAL(cuCtxCreate_v2(&context, 0, 0), CUDA_ERROR_OUT_OF_MEMORY); }

SCENARIO(load_module) {
  use_primary(0);
  CUmodule module = nullptr;
  CHECK(cuMemAlloc_v2(&address, 960 * kMiB));
  EXPECT_EQUAL(cuModuleLoadData(&module, ""), CUDA_ERROR_OUT_OF_MEMORY);
}

SCENARIO(reserve_everything) {
  use_primary(0);
  EXPECT_EQUAL(cuMemAddressReserve(&address, std::size_t{1} << 50, 0, 0, 0),
               CUDA_ERROR_OUT_OF_MEMORY);
}

int main(int count, char** arguments) {
  route = arguments[1];
  CHECK(cuInit(0));
  return run_scenarios({arguments + 2, arguments + count});
}
