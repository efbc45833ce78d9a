#include "report/diagnosis/diagnosis.h"

#include "report/diagnosis/device_diagnosis.h"
#include "report/diagnosis/host_diagnosis.h"

namespace memwatch::report {

Diagnosis diagnose(const FailureFacts& facts) {
  return ledger::is_cuda(facts.space) ? diagnose_device(facts) : diagnose_host(facts);
}

}  // namespace memwatch::report
