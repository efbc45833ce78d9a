// One call of a hooked CUDA function, at either level, and the steps that its handlers share.
#pragma once

#include <cstdint>
#include <optional>
#include <type_traits>

#include "hooks/cuda/holdings.h"
#include "hooks/cuda/nvidia.h"

namespace memwatch::hooks::cuda {

using ledger::Purpose;
using ledger::Request;

enum class Level : bool { kDriver, kRuntime };

// The runtime's pointers and the driver's integers name the same things.
template <class Value>
std::uint64_t id_of(Value value) {
  return static_cast<std::uint64_t>(sys::as_word(value));
}

// A runtime call reaches the driver's hooks as well. Only the outermost call counts a block or a
// failure, so each is counted once, and under the name that the program used.
class ApiCall {
 public:
  // `real` makes the real call and returns its result. It outlives this object.
  template <class Real>
  ApiCall(record::Call call, Level level, bool per_thread, Holdings& holdings, const Real& real)
      : call_(call),
        level_(level),
        per_thread_(per_thread),
        holdings_(holdings),
        real_(&real),
        call_real_([](const void* erased) -> int { return (*static_cast<const Real*>(erased))(); }),
        outer_(innermost) {
    innermost = this;
  }
  ~ApiCall() { innermost = outer_; }
  ApiCall(const ApiCall&) = delete;
  ApiCall& operator=(const ApiCall&) = delete;

  static bool in_progress() { return innermost != nullptr; }
  static bool is_being_refused() { return innermost != nullptr && innermost->refused_; }

  // As forward, for a call that wants memory on a device; with no space, on the current one.
  // Past MEMWATCH_LIMIT it is the driver's call that fails, so that a runtime reacts as it would to
  // a full device, last error and all.
  bool forward_within_limit(std::uint64_t bytes, std::optional<Space> space = {});
  bool forward_to_pool(std::uint64_t bytes, CUstream stream);

  // Makes the real call, which every handler does exactly once. True on success.
  bool forward() {
    result_ = call_real_(real_);
    return result_ == CUDA_SUCCESS;
  }
  [[nodiscard]] int result() const { return result_; }
  // The driver and the runtime use the same number for this error.
  [[nodiscard]] bool ran_out() const { return result_ == CUDA_ERROR_OUT_OF_MEMORY; }

  [[nodiscard]] Holdings& holdings() const { return holdings_; }
  [[nodiscard]] CUstream meaning_of(CUstream stream) const {
    return stream == nullptr && per_thread_ ? CU_STREAM_PER_THREAD : stream;
  }

  // Counts a block that ends with the current context. With no space, it is on the current device.
  void keep(Kind kind, std::uint64_t id, std::uint64_t bytes, std::optional<Space> space = {});
  // Counts a block that outlives every context.
  void keep_unowned(Kind kind, std::uint64_t id, std::uint64_t bytes, Space space);
  void keep_from_pool(std::uint64_t id, std::uint64_t bytes, CUstream stream);

  // Forwards a call that frees a block.
  void release(Kind kind, std::uint64_t id);

  // Reports the failure of this call, or leaves it to the outer one.
  void report(const Request& request, Purpose purpose = Purpose::kBlock,
              std::optional<Space> space = {});

 private:
  [[nodiscard]] ledger::Error describe_error() const;
  void add(NewBlock block, bool may_be_segment);

  static constinit thread_local ApiCall* innermost;

  record::Call call_;
  Level level_;
  bool per_thread_;
  Holdings& holdings_;
  const void* real_;
  int (*call_real_)(const void*);
  ApiCall* outer_;
  int result_ = CUDA_SUCCESS;
  bool refused_ = false;
  std::optional<Space> refused_context_;  // Where an inner call could not create one.
};

inline Owner primary_owner(Space device) { return Owner{index_of(device)}; }

// Counts and explains a failure, with the device's figures if it is a shortage.
ledger::EventRecord* record_refusal(record::Call call, Space space, const Request& request,
                                    const ledger::Error& error, Purpose purpose);

}  // namespace memwatch::hooks::cuda
