#include "cli/program_check.h"

#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "run/program_file.h"

namespace memwatch::cli {
namespace {

using run::Program;

bool gains_privileges(const std::string& path) {
  struct stat status{};
  stat(path.c_str(), &status);
  return ((status.st_mode & S_ISUID) != 0 && status.st_uid != getuid()) ||
         ((status.st_mode & S_ISGID) != 0 && status.st_gid != getgid()) ||
         (getuid() != 0 && getxattr(path.c_str(), "security.capability", nullptr, 0) > 0);
}

std::string reason_for(Program::Kind kind) {
  switch (kind) {
    case Program::kStatic: return "is statically linked";
    case Program::kMusl: return "is built with musl, not glibc";
    case Program::k32Bit: return "is a 32-bit program";
    case Program::kOtherProcessor: return "is built for another processor";
    default: return {};
  }
}

}  // namespace

Obstacle find_obstacle(const std::string& path) {
  const Program program = run::examine_program(path.c_str());
  std::string reason = reason_for(program.kind);
  if (const std::string interpreter(field_text(program.interpreter)); !interpreter.empty()) {
    if (!reason.empty()) reason = "is run by " + interpreter + ", which " + reason;
  } else if (gains_privileges(path)) {
    reason = "gains privileges when it starts, so the loader ignores LD_PRELOAD";
  } else if (program.kind == Program::kStatic && base_name(path).starts_with("ld-linux")) {
    reason.clear();  // The loader itself has no interpreter, and does preload.
  }
  return {reason, program.rejects_library()};
}

}  // namespace memwatch::cli
