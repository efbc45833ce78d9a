// Which of the kernel's limits refused a heap allocation.
#pragma once

#include "diagnosis/diagnosis.h"

namespace memwatch::report {

Diagnosis diagnose_host(const FailureFacts& facts);

}  // namespace memwatch::report
