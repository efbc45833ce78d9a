#include "diagnosis/diagnosis.h"

#include <cerrno>

#include "diagnosis/failure_rules.h"
#include "model/text.h"

namespace memwatch::report {
namespace {

// A wrong size, or PyTorch's own cap, is still the cause when there is a limit as well.
bool is_rehearsal(const FailureFacts& facts) {
  const bool is_shortage =
      facts.error_code == (is_cuda(facts.space) ? ledger::kCudaOutOfMemory : ENOMEM);
  return facts.inside.limit_bytes != 0 && is_shortage && !facts.request.is_negative() &&
         facts.purpose != ledger::Purpose::kCacheLimit;
}

Diagnosis diagnose_rehearsal(const FailureFacts& facts) {
  const bool could_fit = facts.request.bytes() <= facts.inside.limit_bytes;
  return {Verdict::kRehearsedLimit,
          true,
          {fmt::format("MEMWATCH_LIMIT for {} is {} and {} is in use", to_text(facts.space),
                       size_text(facts.inside.limit_bytes), size_text(facts.inside.limited_bytes))},
          could_fit ? "raise MEMWATCH_LIMIT"
                    : "the request alone is over the limit: ask for less, or raise MEMWATCH_LIMIT",
          could_fit};
}

}  // namespace

Diagnosis diagnose(const FailureFacts& facts) {
  if (is_rehearsal(facts)) return diagnose_rehearsal(facts);
  return is_cuda(facts.space) ? diagnose_device(facts) : diagnose_host(facts);
}

}  // namespace memwatch::report
