// What every hook needs.
#pragma once

#include "capture/recorder.h"

// exports.map lists the same names.
#define MEMWATCH_EXPORT __attribute__((visibility("default")))

// Only inside the exported function itself. Its frame must outlive the use, so nothing that takes
// the result may be a tail call: the build turns those off in this folder.
#define MEMWATCH_CALL(name) (::memwatch::capture::Call{name, __builtin_frame_address(0)})
