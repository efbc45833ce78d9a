// A stand-in for the CUDA runtime. It reaches the driver as NVIDIA's does: one dlsym, a lookup of
// cuGetProcAddress through itself, and every other function through that pointer.
#include <dlfcn.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "hooks/cuda/nvidia.h"
#include "settings.h"

namespace {

thread_local cudaError_t last_error = cudaSuccess;
thread_local int current_device = 0;

void* find_entry_point(const char* name, int version, cuuint64_t flags) {
  static const auto get = [] {
    auto first = reinterpret_cast<PFN_cuGetProcAddress_v12000>(
        dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuGetProcAddress_v2"));
    void* second = nullptr;
    first("", &second, 0, 0, nullptr);
    first("cuGetProcAddress", &second, 12000, 0, nullptr);
    return reinterpret_cast<PFN_cuGetProcAddress_v12000>(second);
  }();
  void* function = nullptr;
  get(name, &function, version, flags, nullptr);
  return function;
}

#define DRIVER_WITH(name, version, flags) \
  reinterpret_cast<PFN_##name##_v##version>(find_entry_point(#name, version, flags))
#define DRIVER(name, version) DRIVER_WITH(name, version, 0)

[[gnu::always_inline]] inline cudaError_t noted(CUresult result) {
  if (result != CUDA_SUCCESS) last_error = static_cast<cudaError_t>(result);
  return static_cast<cudaError_t>(result);
}

CUresult use_context() {
  thread_local int attached = -1;
  unsigned flags = 0;
  int active = 0;
  DRIVER(cuDevicePrimaryCtxGetState, 7000)(current_device, &flags, &active);
  if (active != 0 && attached == current_device) return CUDA_SUCCESS;
  CUcontext context = nullptr;
  const CUresult result = DRIVER(cuDevicePrimaryCtxRetain, 7000)(&context, current_device);
  if (result != CUDA_SUCCESS) return result;
  attached = current_device;
  return DRIVER(cuCtxSetCurrent, 4000)(context);
}

template <class Function, class... Arguments>
[[gnu::always_inline]] inline cudaError_t in_context(Function function, Arguments... arguments) {
  const CUresult result = use_context();
  return noted(result != CUDA_SUCCESS ? result : function(arguments...));
}

CUdeviceptr* as_address(void** pointer) { return reinterpret_cast<CUdeviceptr*>(pointer); }
CUdeviceptr as_address(void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

// Only for the sizes of float that the tests use.
CUDA_ARRAY3D_DESCRIPTOR shape_of(const cudaChannelFormatDesc* format, cudaExtent extent,
                                 unsigned flags) {
  const unsigned channels = (format->x + format->y + format->z + format->w) / 32;
  return {extent.width, extent.height, extent.depth, CU_AD_FORMAT_FLOAT, channels, flags};
}

template <class Value, class Answer>
cudaError_t give(Value* out, Answer answer) {
  *out = answer;
  return cudaSuccess;
}

}  // namespace

extern "C" {

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }
const char* cudaGetErrorName(cudaError_t code) {
  return code == cudaErrorMemoryAllocation ? "cudaErrorMemoryAllocation" : "cudaErrorOther";
}
const char* cudaGetErrorString(cudaError_t code) {
  return code == cudaErrorMemoryAllocation ? "out of memory" : "another error";
}

cudaError_t cudaSetDevice(int device) {
  current_device = device;
  return noted(use_context());
}
cudaError_t cudaDeviceReset() {
  return noted(DRIVER(cuDevicePrimaryCtxReset, 7000)(current_device));
}
cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  return in_context(DRIVER(cuMemGetInfo, 3020), free, total);
}
cudaError_t cudaMemset(void* address, int value, size_t bytes) {
  return in_context(DRIVER(cuMemsetD8, 3020), as_address(address), value, bytes);
}

cudaError_t cudaMalloc(void** address, size_t bytes) {
  if (bytes == 0) return give(address, nullptr);
  return in_context(DRIVER(cuMemAlloc, 3020), as_address(address), bytes);
}
cudaError_t cudaMallocPitch(void** address, size_t* pitch, size_t width, size_t rows) {
  return in_context(DRIVER(cuMemAllocPitch, 3020), as_address(address), pitch, width, rows, 4);
}
cudaError_t cudaMalloc3D(cudaPitchedPtr* block, cudaExtent extent) {
  return in_context(DRIVER(cuMemAllocPitch, 3020), as_address(&block->ptr), &block->pitch,
                    extent.width, extent.height * extent.depth, 4);
}
cudaError_t cudaMallocManaged(void** address, size_t bytes, unsigned flags) {
  return in_context(DRIVER(cuMemAllocManaged, 6000), as_address(address), bytes, flags);
}
cudaError_t cudaHostAlloc(void** address, size_t bytes, unsigned flags) {
  return in_context(DRIVER(cuMemHostAlloc, 2020), address, bytes, flags);
}
cudaError_t cudaMallocHost(void** address, size_t bytes) {
  return cudaHostAlloc(address, bytes, 0);
}
cudaError_t cudaHostRegister(void* address, size_t bytes, unsigned flags) {
  return in_context(DRIVER(cuMemHostRegister, 6050), address, bytes, flags);
}
cudaError_t cudaHostUnregister(void* address) {
  return in_context(DRIVER(cuMemHostUnregister, 4000), address);
}
cudaError_t cudaFree(void* address) {
  if (address == nullptr) return noted(use_context());
  return in_context(DRIVER(cuMemFree, 3020), as_address(address));
}
cudaError_t cudaFreeHost(void* address) { return in_context(DRIVER(cuMemFreeHost, 2000), address); }

cudaError_t cudaMalloc3DArray(cudaArray_t* array, const cudaChannelFormatDesc* format,
                              cudaExtent extent, unsigned flags) {
  const CUDA_ARRAY3D_DESCRIPTOR shape = shape_of(format, extent, flags);
  return in_context(DRIVER(cuArray3DCreate, 3020), reinterpret_cast<CUarray*>(array), &shape);
}
cudaError_t cudaMallocArray(cudaArray_t* array, const cudaChannelFormatDesc* format, size_t width,
                            size_t height, unsigned flags) {
  return cudaMalloc3DArray(array, format, {width, height, 0}, flags);
}
cudaError_t cudaMallocMipmappedArray(cudaMipmappedArray_t* array,
                                     const cudaChannelFormatDesc* format, cudaExtent extent,
                                     unsigned levels, unsigned flags) {
  const CUDA_ARRAY3D_DESCRIPTOR shape = shape_of(format, extent, flags);
  return in_context(DRIVER(cuMipmappedArrayCreate, 5000),
                    reinterpret_cast<CUmipmappedArray*>(array), &shape, levels);
}
cudaError_t cudaFreeArray(cudaArray_t array) {
  return in_context(DRIVER(cuArrayDestroy, 2000), reinterpret_cast<CUarray>(array));
}
cudaError_t cudaFreeMipmappedArray(cudaMipmappedArray_t array) {
  return in_context(DRIVER(cuMipmappedArrayDestroy, 5000),
                    reinterpret_cast<CUmipmappedArray>(array));
}

cudaError_t cudaMallocAsync(void** address, size_t bytes, cudaStream_t stream) {
  return in_context(DRIVER(cuMemAllocAsync, 11020), as_address(address), bytes, stream);
}
cudaError_t cudaMallocAsync_ptsz(void** address, size_t bytes, cudaStream_t stream) {
  return in_context(DRIVER_WITH(cuMemAllocAsync, 11020, 2), as_address(address), bytes, stream);
}
cudaError_t cudaFreeAsync(void* address, cudaStream_t stream) {
  return in_context(DRIVER(cuMemFreeAsync, 11020), as_address(address), stream);
}
cudaError_t cudaFreeAsync_ptsz(void* address, cudaStream_t stream) {
  return in_context(DRIVER_WITH(cuMemFreeAsync, 11020, 2), as_address(address), stream);
}
cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties) {
  return in_context(DRIVER(cuMemPoolCreate, 11020), pool,
                    reinterpret_cast<const CUmemPoolProps*>(properties));
}
cudaError_t cudaMallocFromPoolAsync(void** address, size_t bytes, cudaMemPool_t pool,
                                    cudaStream_t stream) {
  return in_context(DRIVER(cuMemAllocFromPoolAsync, 11020), as_address(address), bytes, pool,
                    stream);
}
cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  return in_context(DRIVER(cuStreamBeginCapture, 10010), stream,
                    static_cast<CUstreamCaptureMode>(mode));
}
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  return in_context(DRIVER(cuStreamEndCapture, 10000), stream, graph);
}

// These two go round dlsym's hook, so that only their own can make the substitution.
cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned version,
                                             unsigned long long flags,
                                             cudaDriverEntryPointQueryResult* status) {
  const auto libc_dlsym =
      reinterpret_cast<void* (*)(void*, const char*)>(dlvsym(RTLD_DEFAULT, "dlsym", "GLIBC_2.2.5"));
  const auto get = reinterpret_cast<PFN_cuGetProcAddress_v12000>(
      libc_dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuGetProcAddress_v2"));
  return noted(get(name, function, static_cast<int>(version), flags,
                   reinterpret_cast<CUdriverProcAddressQueryResult*>(status)));
}
cudaError_t cudaGetDriverEntryPoint(const char* name, void** function, unsigned long long flags,
                                    cudaDriverEntryPointQueryResult* status) {
  // CUDA 11 has no fourth argument.
  return cudaGetDriverEntryPointByVersion(name, function, MOCK_VERSION, flags,
                                          MOCK_VERSION < 12000 ? nullptr : status);
}

// What PyTorch needs in order to start, and to run its allocators.

cudaError_t cudaGetDeviceCount(int* count) { return give(count, mock::kDevices); }
cudaError_t cudaGetDevice(int* device) { return give(device, current_device); }
cudaError_t cudaDriverGetVersion(int* version) { return give(version, 13020); }
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int) {
  *properties = {};
  std::strcpy(properties->name, "Mock GPU");
  properties->totalGlobalMem = mock::capacity();
  properties->major = 9;
  return cudaSuccess;
}
cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  *least = 0;
  return give(greatest, -5);
}
cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned, int) {
  return give(stream, nullptr);
}
cudaError_t cudaDeviceSynchronize() { return cudaSuccess; }
cudaError_t cudaStreamSynchronize(cudaStream_t) { return cudaSuccess; }
cudaError_t cudaStreamIsCapturing(cudaStream_t, cudaStreamCaptureStatus* status) {
  return give(status, cudaStreamCaptureStatusNone);
}
cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  return noted(DRIVER(cuThreadExchangeStreamCaptureMode,
                      10010)(reinterpret_cast<CUstreamCaptureMode*>(mode)));
}
cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t* pool, int) { return give(pool, nullptr); }
cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t, cudaMemPoolAttr, void*) { return cudaSuccess; }

}  // extern "C"
