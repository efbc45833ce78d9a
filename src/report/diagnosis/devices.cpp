#include "report/diagnosis/devices.h"

namespace memwatch::report {

Devices read_devices(const LedgerView& view) { return {view.header().watches_cuda != 0, {}}; }

}  // namespace memwatch::report
