// What each kind of CUDA call means for the ledger. A handler takes the call's own arguments.
#pragma once

#include <tuple>

#include "hooks/cuda/api_call.h"
#include "hooks/cuda/array_size.h"
#include "hooks/cuda/driver.h"
#include "hooks/cuda/entry_points.h"
#include "record/limit.h"

namespace memwatch::hooks::cuda {

// Blocks

void allocate(ApiCall& call, Kind kind, const auto* id, std::uint64_t bytes,
              std::optional<Space> space = {}) {
  if (!call.forward_within_limit(bytes, space)) return call.report({bytes}, Purpose::kBlock, space);
  call.keep(kind, id_of(*id), bytes, space);
}

void allocate_plain(ApiCall& call, auto* address, std::size_t bytes) {
  allocate(call, Kind::kAddress, address, bytes);
}

void allocate_managed(ApiCall& call, auto* address, std::size_t bytes, unsigned /*flags*/) {
  allocate(call, Kind::kAddress, address, bytes, Space::kManaged);
}

void allocate_pinned(ApiCall& call, void** address, std::size_t bytes, auto... /*flags*/) {
  allocate(call, Kind::kAddress, address, bytes, Space::kPinned);
}

inline void register_host(ApiCall& call, void* address, std::size_t bytes, unsigned /*flags*/) {
  allocate(call, Kind::kRegistered, &address, bytes, Space::kPinned);
}

void allocate_array(ApiCall& call, auto* array, auto... shape) {
  allocate(call, Kind::kArray, array, array_bytes(shape...));
}

void allocate_pitched(ApiCall& call, auto* address, const std::size_t* pitch, std::size_t width,
                      std::size_t height, auto... /*element_bytes*/) {
  if (!call.forward_within_limit(Request{width, height}.bytes()))
    return call.report({width, height});
  call.keep(Kind::kAddress, id_of(*address), *pitch * height);
}

inline void allocate_3d(ApiCall& call, const cudaPitchedPtr* block, cudaExtent extent) {
  const std::uint64_t height = Request{extent.height, extent.depth}.bytes();
  const Request request{extent.width, height};
  if (!call.forward_within_limit(request.bytes())) return call.report(request);
  call.keep(Kind::kAddress, id_of(block->ptr), block->pitch * height);
}

void allocate_async(ApiCall& call, auto* address, std::size_t bytes, CUstream stream) {
  if (!call.forward_to_pool(bytes, stream)) return call.report({bytes}, Purpose::kPoolBlock);
  call.keep_from_pool(id_of(*address), bytes, stream);
}

void allocate_async(ApiCall& call, auto* address, std::size_t bytes, CUmemoryPool /*pool*/,
                    CUstream stream) {
  allocate_async(call, address, bytes, stream);
}

void free_address(ApiCall& call, auto address, auto... /*stream*/) {
  call.release(Kind::kAddress, id_of(address));
}

void free_array(ApiCall& call, auto array) { call.release(Kind::kArray, id_of(array)); }

inline void unregister_host(ApiCall& call, void* address) {
  call.release(Kind::kRegistered, id_of(address));
}

// Frameworks size their pools by this, so it describes the device that is being rehearsed.
inline void get_memory(ApiCall& call, std::size_t* free, std::size_t* total) {
  if (!call.forward() || record::inherited.options.limit.cuda == 0) return;
  const record::LimitUsage usage = record::limit_usage_in(driver::current_device());
  if (free != nullptr) *free = std::min(*free, usage.free_bytes());
  if (total != nullptr) *total = std::min(*total, usage.limit_bytes);
}

// Virtual memory, in virtual_memory.cpp

using Handle = CUmemGenericAllocationHandle;
void create_handle(ApiCall& call, const Handle* handle, std::size_t bytes,
                   const CUmemAllocationProp* properties, unsigned long long flags);
void retain_handle(ApiCall& call, const Handle* handle, void* address);
void release_handle(ApiCall& call, Handle handle);
void map_handle(ApiCall& call, CUdeviceptr address, std::size_t bytes, std::size_t offset,
                Handle handle, unsigned long long flags);
void unmap_range(ApiCall& call, CUdeviceptr address, std::size_t bytes);

void reserve_addresses(ApiCall& call, CUdeviceptr* /*address*/, std::size_t bytes,
                       auto... /*placement*/) {
  if (!call.forward() && call.ran_out()) call.report({bytes}, Purpose::kAddresses);
}

// Contexts, in contexts.cpp

void create_context_on(ApiCall& call, const CUcontext* context, CUdevice device);
void destroy_context(ApiCall& call, CUcontext context);
void release_primary(ApiCall& call, CUdevice device);
void reset_primary(ApiCall& call, CUdevice device);
void reset_current_device(ApiCall& call);

// The device comes last in every version.
void create_context(ApiCall& call, CUcontext* context, auto... rest) {
  create_context_on(call, context, std::get<sizeof...(rest) - 1>(std::tuple(rest...)));
}

void select_device(ApiCall& call, int device, auto... /*flags*/) {
  if (call.forward() || !call.ran_out()) return;
  call.report({}, Purpose::kContext, device_space(device));
}

inline void retain_primary(ApiCall& call, CUcontext* /*context*/, CUdevice device) {
  select_device(call, device);
}

// Calls that take memory of a size that they do not tell

void load_code(ApiCall& call, auto... /*arguments*/) {
  if (!call.forward() && call.ran_out()) call.report({}, Purpose::kCode);
}

inline void start_driver(ApiCall& call, unsigned /*flags*/) {
  if (!call.forward() && call.ran_out()) call.report({}, Purpose::kDriver);
}

// Entry points

void get_from_driver(ApiCall& call, const char* name, void** function, int version,
                     cuuint64_t flags, auto... /*status*/) {
  if (!call.forward() || name == nullptr || function == nullptr) return;
  const bool per_thread = (flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM) != 0;
  *function = stand_in_for_entry_point(name, *function, version, per_thread);
}

// The rest is not read: CUDA 11 passes one argument fewer under the same name.
void get_from_runtime(ApiCall& call, const char* name, void** function, auto... /*rest*/) {
  if (!call.forward() || name == nullptr || function == nullptr) return;
  *function = stand_in_for_entry_point(name, *function, kUnknownVersion, false);
}

}  // namespace memwatch::hooks::cuda
