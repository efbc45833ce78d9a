// cudaMalloc and cudaFree, as the shared CUDA runtime exports them.
#include <cuda_runtime_api.h>

#include "hooks/cuda/device.h"
#include "hooks/cuda/lookup.h"
#include "hooks/hook.h"

namespace memwatch::hooks::cuda {
namespace {

using capture::Call;
using ledger::Space;

constinit Lookup<decltype(cudaMalloc)> real_malloc("cudaMalloc");
constinit Lookup<decltype(cudaFree)> real_free("cudaFree");
constinit Lookup<decltype(cudaGetErrorName)> error_name("cudaGetErrorName");
constinit Lookup<decltype(cudaGetErrorString)> error_text("cudaGetErrorString");

// The hooks make a probe for these symbols succeed, so with no runtime they fail as one would.
constexpr cudaError_t kNoRuntime = cudaErrorInsufficientDriver;

// Both functions only look in a table.
ledger::Error describe(cudaError_t code, Call call) {
  const sys::ErrnoKept errno_kept;
  auto* name = error_name.for_caller(call.caller());
  auto* text = error_text.for_caller(call.caller());
  return {code, name != nullptr ? name(code) : "cudaError",
          text != nullptr ? text(code) : "no text"};
}

}  // namespace

extern "C" {

MEMWATCH_EXPORT cudaError_t cudaMalloc(void** block, size_t size) {
  const Call call = MEMWATCH_CALL("cudaMalloc");
  auto* real = real_malloc.for_caller(call.caller());
  if (real == nullptr) return kNoRuntime;
  const cudaError_t result = real(block, size);
  if (result != cudaSuccess) {
    const bool no_memory = result == cudaErrorMemoryAllocation;
    capture::record_failure(call, current_device_space(), {size}, describe(result, call),
                            no_memory ? find_device_facts : nullptr);
  } else if (*block != nullptr) {
    capture::record_block(call, current_device_space(), *block, size);
  }
  return result;
}

MEMWATCH_EXPORT cudaError_t cudaFree(void* address) {
  auto* real = real_free.for_caller(__builtin_return_address(0));
  if (real == nullptr) return kNoRuntime;
  // Any device's block may be freed, whichever is current.
  Space space = Space::kFirstDevice;
  capture::Block block;
  for (std::size_t device = 0; device < ledger::kMaxDevices && !block; ++device) {
    space = ledger::device_space(device);
    block = capture::take_block(space, address);
  }
  const cudaError_t result = real(address);
  if (result == cudaSuccess) {
    capture::record_free(space, block);
  } else {
    capture::restore_block(space, address, block);
  }
  return result;
}

}  // extern "C"

}  // namespace memwatch::hooks::cuda
