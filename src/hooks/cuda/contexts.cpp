// The end of a context frees its device, managed, pinned and array memory.
#include "hooks/cuda/driver.h"
#include "hooks/cuda/handlers.h"

namespace memwatch::hooks::cuda {

void create_context_on(ApiCall& call, const CUcontext* context, CUdevice device) {
  select_device(call, device);
  if (call.result() != CUDA_SUCCESS) return;
  const std::uint64_t id = id_of(*context);
  Holding* entry = call.holdings().note({Kind::kContext, id, device_space(device), 0, Owner{id}});
  if (entry != nullptr) entry->become(Kind::kContext);
}

void destroy_context(ApiCall& call, CUcontext context) {
  if (call.forward() && context != nullptr) call.holdings().discard_owned_by(Owner{id_of(context)});
}

void release_primary(ApiCall& call, CUdevice device) {
  if (call.forward() && driver::primary_context_is_gone(device)) {
    call.holdings().discard_owned_by(primary_owner(device_space(device)));
  }
}

void reset_primary(ApiCall& call, CUdevice device) {
  if (call.forward()) call.holdings().discard_owned_by(primary_owner(device_space(device)));
}

void reset_current_device(ApiCall& call) {
  // With no context here, only the driver's hook can tell which device the runtime resets.
  const bool has_context = driver::current_context() != nullptr;
  const Space device = driver::current_device();
  if (call.forward() && has_context) call.holdings().discard_owned_by(primary_owner(device));
}

}  // namespace memwatch::hooks::cuda
