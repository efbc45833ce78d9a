// Why CUDA refused an allocation.
#pragma once

#include "diagnosis/diagnosis.h"

namespace memwatch::report {

Diagnosis diagnose_device(const FailureFacts& facts);

}  // namespace memwatch::report
