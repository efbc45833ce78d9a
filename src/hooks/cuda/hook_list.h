// Every hooked CUDA function, once. This list makes the exports, and the stand-ins that dlsym and
// the entry-point getters hand out. Types come from NVIDIA's headers.
//
//   DRIVER(name, suffix of its symbol, first version with that ABI, argument count, when, handler)
//   RUNTIME(name, suffix of its symbol, argument count, when, handler)
//
// `when` is kOutermost for calls that do nothing inside another hooked call, else kAlways.
// kRefusable is kOutermost for a call that MEMWATCH_LIMIT can make fail, even inside another.
// The versions of one name are in rising order. Those with 32-bit sizes are left alone.
#pragma once

#include "hooks/cuda/nvidia.h"

// clang-format off
#if CUDA_VERSION >= 12050
#define MEMWATCH_HOOKS_SINCE_12_5(DRIVER, RUNTIME)                                   \
  DRIVER(cuCtxCreate, _v4, 12050, 4, kAlways, create_context)                        \
  RUNTIME(cudaGetDriverEntryPointByVersion, , 5, kAlways, get_from_runtime)          \
  RUNTIME(cudaGetDriverEntryPointByVersion, _ptsz, 5, kAlways, get_from_runtime)
#else
#define MEMWATCH_HOOKS_SINCE_12_5(DRIVER, RUNTIME)
#endif

#define MEMWATCH_CUDA_HOOKS(DRIVER, RUNTIME)                                         \
  DRIVER(cuGetProcAddress, , 11030, 4, kAlways, get_from_driver)                     \
  DRIVER(cuGetProcAddress, _v2, 12000, 5, kAlways, get_from_driver)                  \
  DRIVER(cuMemAlloc, _v2, 3020, 2, kRefusable, allocate_plain)                       \
  DRIVER(cuMemAllocPitch, _v2, 3020, 5, kRefusable, allocate_pitched)                \
  DRIVER(cuMemAllocManaged, , 6000, 3, kOutermost, allocate_managed)                 \
  DRIVER(cuMemAllocHost, _v2, 3020, 2, kOutermost, allocate_pinned)                  \
  DRIVER(cuMemHostAlloc, , 2020, 3, kOutermost, allocate_pinned)                     \
  DRIVER(cuMemHostRegister, , 4000, 3, kOutermost, register_host)                    \
  DRIVER(cuMemHostRegister, _v2, 6050, 3, kOutermost, register_host)                 \
  DRIVER(cuMemAllocAsync, , 11020, 3, kRefusable, allocate_async)                    \
  DRIVER(cuMemAllocAsync, _ptsz, 11020, 3, kRefusable, allocate_async)               \
  DRIVER(cuMemAllocFromPoolAsync, , 11020, 4, kRefusable, allocate_async)            \
  DRIVER(cuMemAllocFromPoolAsync, _ptsz, 11020, 4, kRefusable, allocate_async)       \
  DRIVER(cuArrayCreate, _v2, 3020, 2, kRefusable, allocate_array)                    \
  DRIVER(cuArray3DCreate, _v2, 3020, 2, kRefusable, allocate_array)                  \
  DRIVER(cuMipmappedArrayCreate, , 5000, 3, kRefusable, allocate_array)              \
  DRIVER(cuMemFree, _v2, 3020, 1, kOutermost, free_address)                          \
  DRIVER(cuMemFreeHost, , 2000, 1, kOutermost, free_address)                         \
  DRIVER(cuMemFreeAsync, , 11020, 2, kOutermost, free_address)                       \
  DRIVER(cuMemFreeAsync, _ptsz, 11020, 2, kOutermost, free_address)                  \
  DRIVER(cuMemHostUnregister, , 4000, 1, kOutermost, unregister_host)                \
  DRIVER(cuArrayDestroy, , 2000, 1, kOutermost, free_array)                          \
  DRIVER(cuMipmappedArrayDestroy, , 5000, 1, kOutermost, free_array)                 \
  DRIVER(cuMemAddressReserve, , 10020, 5, kOutermost, reserve_addresses)             \
  DRIVER(cuMemCreate, , 10020, 4, kRefusable, create_handle)                         \
  DRIVER(cuMemRetainAllocationHandle, , 11000, 2, kOutermost, retain_handle)         \
  DRIVER(cuMemRelease, , 10020, 1, kOutermost, release_handle)                       \
  DRIVER(cuMemMap, , 10020, 5, kOutermost, map_handle)                               \
  DRIVER(cuMemUnmap, , 10020, 2, kOutermost, unmap_range)                            \
  DRIVER(cuMemGetInfo, _v2, 3020, 2, kAlways, get_memory)                            \
  DRIVER(cuInit, , 2000, 1, kOutermost, start_driver)                                \
  DRIVER(cuCtxCreate, _v2, 3020, 3, kAlways, create_context)                         \
  DRIVER(cuCtxCreate, _v3, 11040, 5, kAlways, create_context)                        \
  DRIVER(cuCtxDestroy, , 2000, 1, kAlways, destroy_context)                          \
  DRIVER(cuCtxDestroy, _v2, 4000, 1, kAlways, destroy_context)                       \
  DRIVER(cuDevicePrimaryCtxRetain, , 7000, 2, kAlways, retain_primary)               \
  DRIVER(cuDevicePrimaryCtxRelease, , 7000, 1, kAlways, release_primary)             \
  DRIVER(cuDevicePrimaryCtxRelease, _v2, 11000, 1, kAlways, release_primary)         \
  DRIVER(cuDevicePrimaryCtxReset, , 7000, 1, kAlways, reset_primary)                 \
  DRIVER(cuDevicePrimaryCtxReset, _v2, 11000, 1, kAlways, reset_primary)             \
  DRIVER(cuModuleLoad, , 2000, 2, kOutermost, load_code)                             \
  DRIVER(cuModuleLoadData, , 2000, 2, kOutermost, load_code)                         \
  DRIVER(cuModuleLoadDataEx, , 2010, 5, kOutermost, load_code)                       \
  DRIVER(cuModuleLoadFatBinary, , 2000, 2, kOutermost, load_code)                    \
  DRIVER(cuGraphInstantiateWithFlags, , 11040, 3, kOutermost, load_code)             \
  DRIVER(cuGraphLaunch, , 10000, 2, kOutermost, load_code)                           \
  DRIVER(cuGraphLaunch, _ptsz, 10000, 2, kOutermost, load_code)                      \
  RUNTIME(cudaGetDriverEntryPoint, , 4, kAlways, get_from_runtime)                   \
  RUNTIME(cudaGetDriverEntryPoint, _ptsz, 4, kAlways, get_from_runtime)              \
  RUNTIME(cudaMalloc, , 2, kOutermost, allocate_plain)                               \
  RUNTIME(cudaMallocPitch, , 4, kOutermost, allocate_pitched)                        \
  RUNTIME(cudaMalloc3D, , 2, kOutermost, allocate_3d)                                \
  RUNTIME(cudaMallocManaged, , 3, kOutermost, allocate_managed)                      \
  RUNTIME(cudaMallocHost, , 2, kOutermost, allocate_pinned)                          \
  RUNTIME(cudaHostAlloc, , 3, kOutermost, allocate_pinned)                           \
  RUNTIME(cudaHostRegister, , 3, kOutermost, register_host)                          \
  RUNTIME(cudaMallocAsync, , 3, kOutermost, allocate_async)                          \
  RUNTIME(cudaMallocAsync, _ptsz, 3, kOutermost, allocate_async)                     \
  RUNTIME(cudaMallocFromPoolAsync, , 4, kOutermost, allocate_async)                  \
  RUNTIME(cudaMallocFromPoolAsync, _ptsz, 4, kOutermost, allocate_async)             \
  RUNTIME(cudaMallocArray, , 5, kOutermost, allocate_array)                          \
  RUNTIME(cudaMalloc3DArray, , 4, kOutermost, allocate_array)                        \
  RUNTIME(cudaMallocMipmappedArray, , 5, kOutermost, allocate_array)                 \
  RUNTIME(cudaFree, , 1, kOutermost, free_address)                                   \
  RUNTIME(cudaFreeHost, , 1, kOutermost, free_address)                               \
  RUNTIME(cudaFreeAsync, , 2, kOutermost, free_address)                              \
  RUNTIME(cudaFreeAsync, _ptsz, 2, kOutermost, free_address)                         \
  RUNTIME(cudaHostUnregister, , 1, kOutermost, unregister_host)                      \
  RUNTIME(cudaFreeArray, , 1, kOutermost, free_array)                                \
  RUNTIME(cudaFreeMipmappedArray, , 1, kOutermost, free_array)                       \
  RUNTIME(cudaSetDevice, , 1, kOutermost, select_device)                             \
  RUNTIME(cudaInitDevice, , 3, kOutermost, select_device)                            \
  RUNTIME(cudaDeviceReset, , 0, kOutermost, reset_current_device)                    \
  MEMWATCH_HOOKS_SINCE_12_5(DRIVER, RUNTIME)
// clang-format on
