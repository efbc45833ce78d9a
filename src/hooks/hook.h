// What every hook needs.
#pragma once

#include "record/recorder.h"

// exports.map lists the same names.
#define MEMWATCH_EXPORT __attribute__((visibility("default")))

// Only inside the exported function itself. Its frame must outlive the use, so nothing that takes
// the result may be a tail call: the build turns those off in this folder.
#define MEMWATCH_CALL(name) (::memwatch::record::Call{name, MEMWATCH_FRAME_ADDRESS})

// An export that only frees has no use for its frame, and may jump to the allocator.
#if __has_attribute(optimize)
#define MEMWATCH_RELEASE MEMWATCH_EXPORT __attribute__((optimize("optimize-sibling-calls")))
#else
#define MEMWATCH_RELEASE MEMWATCH_EXPORT
#endif
