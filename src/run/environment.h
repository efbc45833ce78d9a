// What the root of a run changes in its environment, for the sake of its descendants.
#pragma once

#include <string_view>

namespace memwatch::run {

// Adds `run_variable`, which must outlive the process's use of it. A relative `library_path` in
// LD_PRELOAD is made absolute, or the loader would complain in every child that changes folder.
// `first_environment` is the array on the stack, which Go reads in place of `environ`.
void export_run(const char* run_variable, std::string_view library_path,
                const char** first_environment);

// Has the library do nothing in the programs that this process starts from now on.
void keep_descendants_out();
bool is_kept_out();

// Has them join the run, but make none of sys::kWatcherControlCalls.
void let_descendants_only_join();

}  // namespace memwatch::run
