#include "hooks/cuda/driver.h"

#include <cstring>

#include "hooks/cuda/lookup.h"

namespace memwatch::hooks::cuda::driver {
namespace {

// Only the driver itself will do: other libraries export stubs that would load it.
template <class Pointer>
class Query {
 public:
  constexpr explicit Query(const char* symbol) : symbol_(symbol) {}

  // False also when the driver, or this function of it, is missing.
  template <class... Arguments>
  bool operator()(Arguments... arguments) {
    const sys::ErrnoKept errno_kept;
    const auto function = reinterpret_cast<Pointer>(
        address_.get(0, [&] { return unwind::find_in_library("libcuda.so.1", symbol_); }));
    return function != nullptr && function(arguments...) == CUDA_SUCCESS;
  }

 private:
  const char* symbol_;
  CachedAddress address_;
};

#define MEMWATCH_QUERY(variable, name, suffix, version) \
  constinit Query<PFN_##name##_v##version> variable(#name #suffix)

MEMWATCH_QUERY(get_context, cuCtxGetCurrent, , 4000);
MEMWATCH_QUERY(get_device, cuCtxGetDevice, , 2000);
MEMWATCH_QUERY(get_primary_state, cuDevicePrimaryCtxGetState, , 7000);
MEMWATCH_QUERY(get_pointer_attributes, cuPointerGetAttributes, , 7000);
MEMWATCH_QUERY(get_capture_status, cuStreamIsCapturing, , 10000);
MEMWATCH_QUERY(exchange_capture_mode, cuThreadExchangeStreamCaptureMode, , 10010);
MEMWATCH_QUERY(get_error_name, cuGetErrorName, , 6000);
MEMWATCH_QUERY(get_error_text, cuGetErrorString, , 6000);
MEMWATCH_QUERY(get_entry_point, cuGetProcAddress, , 11030);
MEMWATCH_QUERY(get_name, cuDeviceGetName, , 2000);
MEMWATCH_QUERY(get_uuid, cuDeviceGetUuid, _v2, 11040);
MEMWATCH_QUERY(get_total, cuDeviceTotalMem, _v2, 3020);
MEMWATCH_QUERY(get_memory, cuMemGetInfo, _v2, 3020);
MEMWATCH_QUERY(get_pool, cuDeviceGetMemPool, , 11020);
MEMWATCH_QUERY(get_pool_attribute, cuMemPoolGetAttribute, , 11020);
MEMWATCH_QUERY(get_graph_attribute, cuDeviceGetGraphMemAttribute, , 11040);

std::uint64_t pool_idle_bytes(CUdevice device) {
  CUmemoryPool pool = nullptr;
  cuuint64_t reserved = 0;
  cuuint64_t used = 0;
  const bool known = get_pool(&pool, device) &&
                     get_pool_attribute(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, &reserved) &&
                     get_pool_attribute(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT, &used);
  return known && reserved > used ? reserved - used : 0;
}

}  // namespace

CUcontext current_context() {
  CUcontext context = nullptr;
  return get_context(&context) ? context : nullptr;
}

Space current_device() {
  CUdevice device = 0;
  return device_space(get_device(&device) ? device : 0);
}

bool primary_context_is_gone(CUdevice device) {
  unsigned flags = 0;
  int active = 1;
  return get_primary_state(device, &flags, &active) && active == 0;
}

std::optional<Space> space_of(CUdeviceptr address) {
  unsigned type = 0;
  unsigned managed = 0;
  int device = -1;
  std::array attributes = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                           CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
  std::array<void*, attributes.size()> values = {&type, &managed, &device};
  if (!get_pointer_attributes(attributes.size(), attributes.data(), values.data(), address)) {
    return std::nullopt;
  }
  if (managed != 0) return Space::kManaged;
  if (type == CU_MEMORYTYPE_HOST) return Space::kPinned;
  if (type != CU_MEMORYTYPE_DEVICE || device < 0) return std::nullopt;
  return device_space(device);
}

bool is_capturing(CUstream stream) {
  // The legacy stream cannot be captured, and asking about it during a capture is an error.
  if (stream == nullptr || stream == CU_STREAM_LEGACY) return false;
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  return get_capture_status(stream, &status) && status != CU_STREAM_CAPTURE_STATUS_NONE;
}

ledger::Error describe(CUresult code) {
  const char* name = nullptr;
  const char* text = nullptr;
  return {code, get_error_name(code, &name) && name != nullptr ? name : "CUresult",
          get_error_text(code, &text) && text != nullptr ? text : "no text"};
}

bool is_entry_point(const void* function, const char* name, int version, bool per_thread) {
  void* known = nullptr;
  const cuuint64_t flags = per_thread ? CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM
                                      : CU_GET_PROC_ADDRESS_LEGACY_STREAM;
  return get_entry_point(name, &known, version, flags) && known == function;
}

void identify(ledger::DeviceRecord& device) {
  const auto ordinal = static_cast<CUdevice>(device_of(device.space));
  get_name(device.name.data(), device.name.size() - 1, ordinal);
  CUuuid uuid{};
  if (get_uuid(&uuid, ordinal)) std::memcpy(device.uuid.data(), uuid.bytes, sizeof uuid.bytes);
  std::size_t total = 0;
  if (get_total(&total, ordinal)) device.total_bytes = total;
}

void measure(const ledger::DeviceRecord& device, ledger::DeviceFacts& facts) {
  facts.knows_free_bytes.set(0);
  CUdevice ordinal = 0;
  if (!get_device(&ordinal) || device_space(ordinal) != device.space) return;
  // In the default mode, these queries could invalidate a stream capture in any thread.
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  if (!exchange_capture_mode(&mode)) return;
  std::size_t free = 0;
  std::size_t total = 0;
  if (get_memory(&free, &total)) {
    facts.free_bytes.set(free);
    facts.knows_free_bytes.set(1);
  }
  // Asking about a pool that was never used would create it.
  if (device.used_pool.get() != 0) facts.pool_idle_bytes.set(pool_idle_bytes(ordinal));
  cuuint64_t graphs = 0;
  if (device.used_graph_memory.get() != 0 &&
      get_graph_attribute(ordinal, CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT, &graphs)) {
    facts.graph_bytes.set(graphs);
  }
  exchange_capture_mode(&mode);
}

}  // namespace memwatch::hooks::cuda::driver
