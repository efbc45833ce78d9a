#include "report/diagnosis.h"

#include "report/device_diagnosis.h"
#include "report/host_diagnosis.h"

namespace memwatch::report {

Diagnosis diagnose(const FailureFacts& facts) {
  return ledger::is_device(facts.space) ? diagnose_device(facts) : diagnose_host(facts);
}

}  // namespace memwatch::report
