// Reads symbols in a disposable child, since that can take any amount of memory and time, and the
// watcher shares the limits of a program that has just run out.
#pragma once

#include <functional>

#include "report/symbols/symbolizer.h"

namespace memwatch::cli {

// Writes what was prepared. Returns a number from 0 to 31 for the watcher.
using Delivery = std::function<int()>;

// Calls prepare, then its delivery, and returns the delivery's number; -1 if all attempts failed.
// Only prepare is timed, and is tried again with less detail if it fails.
int prepare_and_deliver(const std::function<Delivery(report::Symbolizer&)>& prepare);

}  // namespace memwatch::cli
