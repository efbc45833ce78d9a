#include "output/outputs.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <utility>

#include "kernel/process_handle.h"
#include "model/text.h"

namespace memwatch::watcher {

using report::printable;

void point_at_nothing(int descriptor) {
  const sys::Descriptor nothing(open("/dev/null", O_WRONLY));
  if (!nothing || dup2(nothing.get(), descriptor) < 0) close(descriptor);
}

Outputs::Outputs(int root_pid)
    : options(read_options(environ)),
      text(run_path(options.path_of(Format::kText), root_pid)),
      files(options, root_pid, text) {
  TextBuffer<16 * kKiB> complaints;
  read_options(environ, &complaints);
  text.print_to_stderr(complaints.view());
  if (!files.use_stdout() && run_path(options.path_of(Format::kText), root_pid) != "/dev/stdout")
    point_at_nothing(STDOUT_FILENO);
}

void Outputs::check_files_of(const ledger::Header& process) {
  if (process.files_digest == 0 || process.files_digest == options.files_digest() ||
      std::exchange(warned_of_files, true))
    return;
  text.print(
      fmt::format("memwatch: {}[{}] has another MEMWATCH_JSON, MEMWATCH_LOG or other output file "
                  "than the run that it is in, and "
                  "that is ignored; set it where the run starts, or use `memwatch run`\n",
                  printable(field_text(process.name)), process.pid));
}

bool Outputs::is_last_writer_of_stderr(const ledger::Header& root, std::span<const int> pids) {
  struct stat own{};
  if (fstat(STDERR_FILENO, &own) != 0 || !S_ISFIFO(own.st_mode) || root.parent_pid == 0 ||
      !report::has_ended(root.parent_pid))
    return false;
  for (const int pid : pids) {
    for (const int descriptor : {STDOUT_FILENO, STDERR_FILENO}) {
      struct stat theirs{};
      const bool seen = stat(fmt::format("/proc/{}/fd/{}", pid, descriptor).c_str(), &theirs) == 0;
      if (!seen || (theirs.st_dev == own.st_dev && theirs.st_ino == own.st_ino)) return false;
    }
  }
  return true;
}

void Outputs::release_streams() {
  point_at_nothing(STDOUT_FILENO);
  point_at_nothing(STDERR_FILENO);
}

}  // namespace memwatch::watcher
