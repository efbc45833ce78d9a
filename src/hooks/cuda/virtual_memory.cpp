// Memory from cuMemCreate lives until every reference to its handle and every mapping is gone.
#include "hooks/cuda/handlers.h"

namespace memwatch::hooks::cuda {
namespace {

void drop_reference(Holdings& holdings, Holding* handle) {
  // Each thread's release fence pairs with the last one's acquire fence, so the entry is not reused
  // while another thread's reads of it are outstanding.
  std::atomic_thread_fence(std::memory_order_release);
  if (handle == nullptr || handle->references.add(-1) != 0) return;
  std::atomic_thread_fence(std::memory_order_acquire);
  handle->become(Kind::kHidden);
  holdings.discard(*handle);
}

std::optional<Space> space_for(const CUmemAllocationProp* properties) {
  if (properties == nullptr) return std::nullopt;
  const CUmemLocation& location = properties->location;
  return location.type == CU_MEM_LOCATION_TYPE_DEVICE ? device_space(location.id) : Space::kPinned;
}

}  // namespace

void create_handle(ApiCall& call, const Handle* handle, std::size_t bytes,
                   const CUmemAllocationProp* properties, unsigned long long /*flags*/) {
  const std::optional<Space> space = space_for(properties);
  if (call.forward_within_limit(bytes, space)) {
    if (space) call.keep_unowned(Kind::kHandle, *handle, bytes, *space);
    return;
  }
  // Libraries find out in this way which kinds of handle they may have.
  const bool is_probe =
      call.result() == CUDA_ERROR_NOT_PERMITTED || call.result() == CUDA_ERROR_NOT_SUPPORTED;
  if (!is_probe) call.report({bytes}, Purpose::kBlock, space);
}

void retain_handle(ApiCall& call, const Handle* handle, void* /*address*/) {
  if (!call.forward()) return;
  if (Holding* entry = call.holdings().table.find(Kind::kHandle, *handle)) entry->references.add(1);
}

void release_handle(ApiCall& call, Handle handle) {
  Holding* entry = call.holdings().table.find(Kind::kHandle, handle);
  if (call.forward()) drop_reference(call.holdings(), entry);
}

void map_handle(ApiCall& call, CUdeviceptr address, std::size_t bytes, std::size_t /*offset*/,
                Handle handle, unsigned long long /*flags*/) {
  if (!call.forward()) {
    if (call.ran_out()) call.report({bytes}, Purpose::kAddresses);
    return;
  }
  // An imported handle is another process's memory, but its mapping is a step in unmap_range.
  Holding* memory = call.holdings().table.find(Kind::kHandle, handle);
  NewBlock range{Kind::kMapping, address, Space::kFirstDevice, bytes};
  if (memory != nullptr) {
    range.space = memory->space.get();
    range.is_segment = memory->is_segment.get();
  }
  Holding* mapping = call.holdings().note(range);
  if (mapping == nullptr) return;
  if (memory != nullptr) memory->references.add(1);
  mapping->handle = memory;
  mapping->become(Kind::kMapping);
}

// One call may cover any number of adjacent mappings, but never part of one.
void unmap_range(ApiCall& call, CUdeviceptr address, std::size_t bytes) {
  Holdings& holdings = call.holdings();
  Holding* hidden = nullptr;
  for (std::uint64_t offset = 0; offset < bytes; offset += hidden->bytes.get()) {
    Holding* mapping = holdings.table.hide(Kind::kMapping, address + offset);
    if (mapping == nullptr) break;
    mapping->next_unmapped = hidden;
    hidden = mapping;
  }
  const bool unmapped = call.forward();
  while (hidden != nullptr) {
    Holding& mapping = *hidden;
    hidden = mapping.next_unmapped;
    if (unmapped) drop_reference(holdings, mapping.handle);
    mapping.become(unmapped ? Kind::kVacant : Kind::kMapping);
  }
}

}  // namespace memwatch::hooks::cuda
