// The reports that the library prints itself: figures and addresses, with no symbols or verdict.
// They need no memory, so they work when the program has used the last byte.
#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>

#include "base/options.h"
#include "ledger/event_record.h"
#include "ledger/writer.h"
#include "run/fallback_output.h"

namespace memwatch::run {

struct FallbackContext {
  const ledger::Writer& writer;
  const Options& options;
  FallbackOutput& output;
  std::string_view watcher_problem;
};

// Prints a record's first event only, and no more of them than the options allow.
void print_fallback_event(const FallbackContext& context, const ledger::EventRecord& event);

// At exit, or for a program that asks for a report.
void print_fallback_summary(const FallbackContext& context);

// In a forked child, where the thread that was printing does not exist.
void reset_fallback_reports();

}  // namespace memwatch::run
