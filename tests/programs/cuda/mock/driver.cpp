// A stand-in for libcuda.so.1. It hands out addresses with no memory behind them, and aborts on a
// query that would harm a real program.
#include <algorithm>
#include <cstdio>
#include <cstring>
#include <map>
#include <mutex>
#include <string_view>
#include <vector>

#include "hooks/cuda/nvidia.h"
#include "settings.h"

struct CUctx_st {
  int device = 0;
  int references = 0;
};
struct CUstream_st {
  bool capturing = false;
};
struct CUmemPoolHandle_st {
  CUmemLocation location{};
};

namespace {

using mock::kDevices;
constexpr int kHost = -1;

struct Block {
  int device;
  std::uint64_t bytes;
  CUcontext context;  // Null for one that outlives contexts.
  int references = 1;
  bool pooled = false;
};

struct Machine {
  std::recursive_mutex mutex;
  std::map<std::uint64_t, Block> blocks;                                    // By address or handle.
  std::map<CUdeviceptr, std::pair<std::uint64_t, std::uint64_t>> mappings;  // Handle and size.
  std::multimap<std::uint64_t, std::uint64_t> freed_addresses;              // By size.
  std::uint64_t next_address = 0x600000000000;
  std::uint64_t next_handle = 1;
  std::uint64_t used[kDevices] = {};
  std::uint64_t pool_idle[kDevices] = {};
  CUctx_st primaries[kDevices] = {{0}, {1}, {2}, {3}};
  int captures = 0;
  bool faulted = false;
};
// Never destroyed: programs free from their own destructors.
Machine& machine = *new Machine;
using Lock = std::lock_guard<std::recursive_mutex>;

thread_local CUcontext current = nullptr;
thread_local CUstream_st per_thread_stream;
thread_local CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

void require(bool condition, const char* harm) {
  if (condition) return;
  std::fprintf(stderr, "mock driver: %s\n", harm);
  std::abort();
}

CUstream resolved(CUstream stream) {
  return stream == CU_STREAM_PER_THREAD ? &per_thread_stream : stream;
}
CUstream per_thread(CUstream stream) { return stream == nullptr ? CU_STREAM_PER_THREAD : stream; }
bool is_capturing(CUstream stream) { return stream != nullptr && resolved(stream)->capturing; }

std::uint64_t free_bytes(int device) {
  return mock::capacity() - mock::others_bytes() - machine.used[device] - machine.pool_idle[device];
}

bool take(int device, std::uint64_t bytes) {
  if (device == kHost) return bytes <= mock::setting("MOCK_CUDA_HOST", 1024) * mock::kMiB;
  const std::uint64_t largest = mock::setting("MOCK_CUDA_LARGEST", 1 << 20) * mock::kMiB;
  if (bytes > std::min(free_bytes(device), largest)) return false;
  machine.used[device] += bytes;
  return true;
}

// A freed address is given out again at once, to any thread.
std::uint64_t new_address(std::uint64_t bytes) {
  if (auto reused = machine.freed_addresses.extract(bytes)) return reused.mapped();
  const std::uint64_t address = machine.next_address;
  machine.next_address += (bytes + 511) / 512 * 512;
  return address;
}

template <class Id>
CUresult allocate(Id* id, std::uint64_t bytes, bool on_host = false) {
  const Lock lock(machine.mutex);
  if (machine.faulted) return CUDA_ERROR_ILLEGAL_ADDRESS;
  if (current == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
  if (id == nullptr || bytes == 0) return CUDA_ERROR_INVALID_VALUE;
  const int device = on_host ? kHost : current->device;
  if (!take(device, bytes)) return CUDA_ERROR_OUT_OF_MEMORY;
  const std::uint64_t address = new_address(bytes);
  machine.blocks[address] = {device, bytes, current};
  *id = (Id)address;  // An integer for some callers, a pointer for others.
  return CUDA_SUCCESS;
}

template <class Id>
CUresult release(Id id) {
  const Lock lock(machine.mutex);
  if (machine.faulted) return CUDA_ERROR_ILLEGAL_ADDRESS;
  const auto found = machine.blocks.find((std::uint64_t)id);
  if (found == machine.blocks.end()) return CUDA_ERROR_INVALID_VALUE;
  Block& block = found->second;
  if (--block.references != 0) return CUDA_SUCCESS;
  if (block.device != kHost) {
    machine.used[block.device] -= block.bytes;
    if (block.pooled) machine.pool_idle[block.device] += block.bytes;
  }
  if (found->first >= machine.next_handle)
    machine.freed_addresses.emplace(block.bytes, found->first);
  machine.blocks.erase(found);
  return CUDA_SUCCESS;
}

CUresult allocate_pooled(CUdeviceptr* address, std::uint64_t bytes, int device, CUstream stream) {
  const Lock lock(machine.mutex);
  if (!is_capturing(stream)) {
    if (device != kHost) machine.pool_idle[device] -= std::min(machine.pool_idle[device], bytes);
    if (!take(device, bytes)) return CUDA_ERROR_OUT_OF_MEMORY;
  }
  *address = new_address(bytes);
  if (!is_capturing(stream)) machine.blocks[*address] = {device, bytes, nullptr, 1, true};
  return CUDA_SUCCESS;
}

int device_at(const CUmemLocation& location) {
  return location.type == CU_MEM_LOCATION_TYPE_DEVICE ? location.id : kHost;
}

void empty(CUcontext context) {
  const Lock lock(machine.mutex);
  std::vector<std::uint64_t> owned;
  for (const auto& [id, block] : machine.blocks) {
    if (block.context == context) owned.push_back(id);
  }
  for (const std::uint64_t id : owned) release(id);
  if (context->references != 0) machine.used[context->device] -= mock::context_bytes();
  context->references = 0;
}

CUresult retain(CUcontext context) {
  const Lock lock(machine.mutex);
  if (context->references == 0 && !take(context->device, mock::context_bytes())) {
    return CUDA_ERROR_OUT_OF_MEMORY;
  }
  ++context->references;
  return CUDA_SUCCESS;
}

// For functions whose whole job is to write one answer.
template <class Value, class Answer>
CUresult give(Value* out, Answer answer) {
  *out = answer;
  return CUDA_SUCCESS;
}

void* entry_point(std::string_view name, int version, bool per_thread_default);

}  // namespace

extern "C" {

CUresult cuInit(unsigned) {
  return static_cast<CUresult>(mock::setting("MOCK_CUDA_INIT_ERROR", 0));
}
CUresult cuDriverGetVersion(int* version) { return give(version, 13020); }
CUresult cuDeviceGet(CUdevice* device, int ordinal) { return give(device, ordinal); }
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute, CUdevice) { return give(value, 0); }
CUresult cuDeviceTotalMem_v2(size_t* bytes, CUdevice) { return give(bytes, mock::capacity()); }
CUresult cuDeviceGetName(char* name, int size, CUdevice device) {
  std::snprintf(name, size, "Mock GPU %d", device);
  return CUDA_SUCCESS;
}
CUresult cuDeviceGetUuid_v2(CUuuid* uuid, CUdevice device) {
  std::memset(uuid->bytes, 0xa0 + device, sizeof uuid->bytes);
  return CUDA_SUCCESS;
}
CUresult cuGetErrorName(CUresult code, const char** name) {
  return give(name,
              code == CUDA_ERROR_OUT_OF_MEMORY ? "CUDA_ERROR_OUT_OF_MEMORY" : "CUDA_ERROR_OTHER");
}
CUresult cuGetErrorString(CUresult code, const char** text) {
  return give(text, code == CUDA_ERROR_OUT_OF_MEMORY ? "out of memory" : "another error");
}

CUresult cuCtxGetCurrent(CUcontext* context) { return give(context, current); }
CUresult cuCtxSetCurrent(CUcontext context) { return give(&current, context); }
CUresult cuCtxGetDevice(CUdevice* device) {
  return current == nullptr ? CUDA_ERROR_INVALID_CONTEXT : give(device, current->device);
}
CUresult cuCtxCreate_v2(CUcontext* context, unsigned, CUdevice device) {
  auto* made = new CUctx_st{device};
  const CUresult result = retain(made);
  if (result == CUDA_SUCCESS) return give(context, current = made);
  delete made;
  return result;
}
CUresult cuCtxCreate_v3(CUcontext* context, CUexecAffinityParam*, int, unsigned flags,
                        CUdevice device) {
  return cuCtxCreate_v2(context, flags, device);
}
CUresult cuCtxDestroy_v2(CUcontext context) {
  empty(context);
  if (current == context) current = nullptr;
  delete context;
  return CUDA_SUCCESS;
}
CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  *context = &machine.primaries[device];
  return retain(*context);
}
CUresult cuDevicePrimaryCtxReset(CUdevice device) {
  empty(&machine.primaries[device]);
  return CUDA_SUCCESS;
}
CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device) {
  int& references = machine.primaries[device].references;
  return references == 1 ? cuDevicePrimaryCtxReset(device) : give(&references, references - 1);
}
CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned*, int* active) {
  const Lock lock(machine.mutex);
  return give(active, machine.primaries[device].references != 0 ? 1 : 0);
}
CUresult cuModuleLoadData(CUmodule* module, const void*) {
  return allocate(module, 64 * mock::kMiB);
}

CUresult cuMemGetInfo_v2(size_t* free, size_t* total) {
  const Lock lock(machine.mutex);
  require(current != nullptr, "cuMemGetInfo with no context");
  require(!machine.faulted, "cuMemGetInfo after a sticky error");
  require(machine.captures == 0 || capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED,
          "cuMemGetInfo during a capture");
  *total = mock::capacity();
  return give(free, free_bytes(current->device));
}

// The old ABI, with 32-bit sizes.
CUresult cuMemAlloc(CUdeviceptr_v1* address, unsigned bytes) { return give(address, bytes); }
CUresult cuMemAlloc_v2(CUdeviceptr* address, size_t bytes) { return allocate(address, bytes); }
CUresult cuMemAllocPitch_v2(CUdeviceptr* address, size_t* pitch, size_t width, size_t rows,
                            unsigned) {
  *pitch = (width + 511) / 512 * 512;
  return allocate(address, *pitch * rows);
}
CUresult cuMemAllocManaged(CUdeviceptr* address, size_t bytes, unsigned) {
  return allocate(address, bytes, true);
}
CUresult cuMemHostAlloc(void** address, size_t bytes, unsigned) {
  return allocate(address, bytes, true);
}
CUresult cuMemAllocHost_v2(void** address, size_t bytes) { return allocate(address, bytes, true); }
CUresult cuMemFree_v2(CUdeviceptr address) { return release(address); }
CUresult cuMemFreeHost(void* address) { return release(address); }
CUresult cuMemHostRegister_v2(void*, size_t, unsigned) { return CUDA_SUCCESS; }
CUresult cuMemHostUnregister(void*) { return CUDA_SUCCESS; }

// An array takes a byte for each element, whatever its format.
CUresult cuArrayCreate_v2(CUarray* array, const CUDA_ARRAY_DESCRIPTOR* shape) {
  return allocate(array, shape->Width * std::max<size_t>(shape->Height, 1));
}
CUresult cuArray3DCreate_v2(CUarray* array, const CUDA_ARRAY3D_DESCRIPTOR* shape) {
  return allocate(array, shape->Width * std::max<size_t>(shape->Height, 1));
}
CUresult cuMipmappedArrayCreate(CUmipmappedArray* array, const CUDA_ARRAY3D_DESCRIPTOR* shape,
                                unsigned) {
  return allocate(array, shape->Width * std::max<size_t>(shape->Height, 1));
}
CUresult cuArrayDestroy(CUarray array) { return release(array); }
CUresult cuMipmappedArrayDestroy(CUmipmappedArray array) { return release(array); }

CUresult cuMemAllocAsync(CUdeviceptr* address, size_t bytes, CUstream stream) {
  return allocate_pooled(address, bytes, current->device, stream);
}
CUresult cuMemAllocAsync_ptsz(CUdeviceptr* address, size_t bytes, CUstream stream) {
  return cuMemAllocAsync(address, bytes, per_thread(stream));
}
CUresult cuMemAllocFromPoolAsync(CUdeviceptr* address, size_t bytes, CUmemoryPool pool,
                                 CUstream stream) {
  return allocate_pooled(address, bytes, device_at(pool->location), stream);
}
CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  return is_capturing(stream) ? CUDA_SUCCESS : release(address);
}
CUresult cuMemFreeAsync_ptsz(CUdeviceptr address, CUstream stream) {
  return cuMemFreeAsync(address, per_thread(stream));
}
CUresult cuMemPoolCreate(CUmemoryPool* pool, const CUmemPoolProps* properties) {
  return give(pool, new CUmemPoolHandle_st{properties->location});
}
CUresult cuDeviceGetMemPool(CUmemoryPool* pool, CUdevice device) {
  return give(pool, new CUmemPoolHandle_st{{CU_MEM_LOCATION_TYPE_DEVICE, device}});
}
CUresult cuMemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void* value) {
  const bool reserved = attribute == CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT;
  return give(static_cast<cuuint64_t*>(value), reserved ? machine.pool_idle[pool->location.id] : 0);
}
CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** values,
                                CUdeviceptr address) {
  const Lock lock(machine.mutex);
  const int device = machine.blocks.at(address).device;
  for (unsigned index = 0; index < count; ++index) {
    int& value = *static_cast<int*>(values[index]) = 0;
    if (attributes[index] == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL) value = std::max(device, 0);
    if (attributes[index] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE) {
      value = device == kHost ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
    }
  }
  return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode) {
  ++machine.captures;
  return give(&resolved(stream)->capturing, true);
}
CUresult cuStreamEndCapture(CUstream stream, CUgraph*) {
  require(capture_mode == CU_STREAM_CAPTURE_MODE_GLOBAL, "the capture mode was left changed");
  --machine.captures;
  return give(&resolved(stream)->capturing, false);
}
CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  return give(status, is_capturing(stream) ? CU_STREAM_CAPTURE_STATUS_ACTIVE
                                           : CU_STREAM_CAPTURE_STATUS_NONE);
}
CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  std::swap(*mode, capture_mode);
  return CUDA_SUCCESS;
}
// Writing to address 0 is the mock's faulting kernel.
CUresult cuMemsetD8_v2(CUdeviceptr address, unsigned char, size_t) {
  return give(&machine.faulted, address == 0);
}

CUresult cuMemGetAllocationGranularity(size_t* bytes, const CUmemAllocationProp*,
                                       CUmemAllocationGranularity_flags) {
  return give(bytes, 2 * mock::kMiB);
}
CUresult cuMemAddressReserve(CUdeviceptr* address, size_t bytes, size_t, CUdeviceptr,
                             unsigned long long) {
  const Lock lock(machine.mutex);
  return bytes >> 44 != 0 ? CUDA_ERROR_OUT_OF_MEMORY : give(address, new_address(bytes));
}
CUresult cuMemCreate(CUmemGenericAllocationHandle* handle, size_t bytes,
                     const CUmemAllocationProp* properties, unsigned long long) {
  const Lock lock(machine.mutex);
  if (properties->requestedHandleTypes > CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR) {
    return CUDA_ERROR_NOT_PERMITTED;
  }
  const int device = device_at(properties->location);
  if (!take(device, bytes)) return CUDA_ERROR_OUT_OF_MEMORY;
  machine.blocks[machine.next_handle] = {device, bytes, nullptr};
  return give(handle, machine.next_handle++);
}
CUresult cuMemRelease(CUmemGenericAllocationHandle handle) { return release(handle); }
CUresult cuMemMap(CUdeviceptr address, size_t bytes, size_t, CUmemGenericAllocationHandle handle,
                  unsigned long long) {
  const Lock lock(machine.mutex);
  ++machine.blocks.at(handle).references;
  return give(&machine.mappings[address], std::pair(handle, bytes));
}
CUresult cuMemUnmap(CUdeviceptr address, size_t bytes) {
  const Lock lock(machine.mutex);
  if (bytes < machine.mappings.at(address).second) return CUDA_ERROR_INVALID_VALUE;
  const auto first = machine.mappings.find(address);
  const auto last = machine.mappings.lower_bound(address + bytes);
  for (auto mapping = first; mapping != last; ++mapping) release(mapping->second.first);
  machine.mappings.erase(first, last);
  return CUDA_SUCCESS;
}
CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle* handle, void* address) {
  const Lock lock(machine.mutex);
  *handle = machine.mappings.at(reinterpret_cast<CUdeviceptr>(address)).first;
  ++machine.blocks.at(*handle).references;
  return CUDA_SUCCESS;
}

CUresult cuGetProcAddress_v2(const char* name, void** function, int version, cuuint64_t flags,
                             CUdriverProcAddressQueryResult* status) {
  *function = entry_point(name, version, flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
  if (status == nullptr) return CUDA_SUCCESS;
  return give(status, *function != nullptr ? CU_GET_PROC_ADDRESS_SUCCESS
                                           : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
}
CUresult cuGetProcAddress(const char* name, void** function, int version, cuuint64_t flags) {
  cuGetProcAddress_v2(name, function, version, flags, nullptr);
  return *function != nullptr ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

}  // extern "C"

namespace {

CUresult succeed() { return CUDA_SUCCESS; }
CUresult unsupported() { return CUDA_ERROR_NOT_SUPPORTED; }
// An ABI that no header has yet.
CUresult future_alloc(size_t bytes, CUdeviceptr* address) { return give(address, bytes); }

struct EntryPoint {
  std::string_view name;
  int version;
  void* function;
};

#define ENTRY(name, suffix, version) {#name, version, reinterpret_cast<void*>(name##suffix)}

const EntryPoint kPerThread[] = {ENTRY(cuMemAllocAsync, _ptsz, 11020),
                                 ENTRY(cuMemFreeAsync, _ptsz, 11020)};

// The newest version of a name comes first.
const EntryPoint kEntryPoints[] = {
    {"cuMemAlloc", 99000, reinterpret_cast<void*>(future_alloc)},
    {"cuMemSetAccess", 10020, reinterpret_cast<void*>(succeed)},
    {"cuMemAddressFree", 10020, reinterpret_cast<void*>(succeed)},
    {"cuLogsRegisterCallback", 12090, reinterpret_cast<void*>(unsupported)},
    ENTRY(cuGetProcAddress, _v2, 12000),
    ENTRY(cuGetProcAddress, , 11030),
    ENTRY(cuInit, , 2000),
    ENTRY(cuDriverGetVersion, , 2020),
    ENTRY(cuDeviceGet, , 2000),
    ENTRY(cuDeviceGetAttribute, , 2000),
    ENTRY(cuGetErrorString, , 6000),
    ENTRY(cuCtxGetCurrent, , 4000),
    ENTRY(cuCtxSetCurrent, , 4000),
    ENTRY(cuCtxCreate, _v3, 11040),
    ENTRY(cuCtxCreate, _v2, 3020),
    ENTRY(cuCtxDestroy, _v2, 4000),
    ENTRY(cuDevicePrimaryCtxRetain, , 7000),
    ENTRY(cuDevicePrimaryCtxRelease, _v2, 11000),
    ENTRY(cuDevicePrimaryCtxReset, , 7000),
    ENTRY(cuDevicePrimaryCtxGetState, , 7000),
    ENTRY(cuModuleLoadData, , 2000),
    ENTRY(cuMemGetInfo, _v2, 3020),
    ENTRY(cuMemAlloc, _v2, 3020),
    ENTRY(cuMemAlloc, , 2000),
    ENTRY(cuMemAllocPitch, _v2, 3020),
    ENTRY(cuMemAllocManaged, , 6000),
    ENTRY(cuMemHostAlloc, , 2020),
    ENTRY(cuMemAllocHost, _v2, 3020),
    ENTRY(cuMemFree, _v2, 3020),
    ENTRY(cuMemFreeHost, , 2000),
    ENTRY(cuMemHostRegister, _v2, 6050),
    ENTRY(cuMemHostUnregister, , 4000),
    ENTRY(cuArrayCreate, _v2, 3020),
    ENTRY(cuArray3DCreate, _v2, 3020),
    ENTRY(cuArrayDestroy, , 2000),
    ENTRY(cuMipmappedArrayCreate, , 5000),
    ENTRY(cuMipmappedArrayDestroy, , 5000),
    ENTRY(cuMemAllocAsync, , 11020),
    ENTRY(cuMemAllocFromPoolAsync, , 11020),
    ENTRY(cuMemFreeAsync, , 11020),
    ENTRY(cuMemPoolCreate, , 11020),
    ENTRY(cuStreamBeginCapture, _v2, 10010),
    ENTRY(cuStreamEndCapture, , 10000),
    ENTRY(cuThreadExchangeStreamCaptureMode, , 10010),
    ENTRY(cuMemsetD8, _v2, 3020),
    ENTRY(cuMemGetAllocationGranularity, , 10020),
    ENTRY(cuMemAddressReserve, , 10020),
    ENTRY(cuMemCreate, , 10020),
    ENTRY(cuMemRelease, , 10020),
    ENTRY(cuMemMap, , 10020),
    ENTRY(cuMemUnmap, , 10020),
    ENTRY(cuMemRetainAllocationHandle, , 11000),
};

void* entry_point(std::string_view name, int version, bool per_thread_default) {
  for (const EntryPoint& entry : kPerThread) {
    if (per_thread_default && entry.name == name) return entry.function;
  }
  for (const EntryPoint& entry : kEntryPoints) {
    if (entry.name == name && entry.version <= version) return entry.function;
  }
  // PyTorch insists on finding functions that it will not call here.
  const bool finds_all = mock::setting("MOCK_CUDA_FINDS_ALL", 0) != 0;
  return finds_all ? reinterpret_cast<void*>(unsupported) : nullptr;
}

}  // namespace
