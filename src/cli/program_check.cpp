#include "cli/program_check.h"

#include <fcntl.h>
#include <gelf.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <memory>

#include "arch/machine.h"
#include "base/system.h"
#include "base/units.h"

namespace memwatch::cli {
namespace {

// The text at an offset, up to a NUL or the end of a line.
std::string text_at(const sys::Descriptor& file, off_t offset) {
  std::array<char, 256> text{};
  if (pread(file.get(), text.data(), text.size(), offset) < 0) return {};
  const std::string_view whole = field_text(text);
  return std::string(whole.substr(0, whole.find('\n')));
}

bool gains_privileges(const std::string& path) {
  struct stat status{};
  stat(path.c_str(), &status);
  return ((status.st_mode & S_ISUID) != 0 && status.st_uid != getuid()) ||
         ((status.st_mode & S_ISGID) != 0 && status.st_gid != getgid()) ||
         (getuid() != 0 && getxattr(path.c_str(), "security.capability", nullptr, 0) > 0);
}

Obstacle check_elf(const sys::Descriptor& file) {
  elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, decltype(&elf_end)> elf(elf_begin(file.get(), ELF_C_READ, nullptr),
                                                     elf_end);
  GElf_Ehdr header;
  if (gelf_getehdr(elf.get(), &header) == nullptr) return {};
  if (gelf_getclass(elf.get()) != ELFCLASS64) return {"is a 32-bit program", true};
  if (header.e_machine != arch::kElfMachine) return {"is built for another processor", true};
  for (int index = 0; index < header.e_phnum; ++index) {
    GElf_Phdr segment;
    if (gelf_getphdr(elf.get(), index, &segment) == nullptr || segment.p_type != PT_INTERP)
      continue;
    const bool is_musl =
        text_at(file, static_cast<off_t>(segment.p_offset)).find("ld-musl") != std::string::npos;
    return is_musl ? Obstacle{"is built with musl, not glibc", true} : Obstacle();
  }
  return {"is statically linked"};
}

}  // namespace

Obstacle find_obstacle(const std::string& path) {
  const sys::Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  const std::string first_line = text_at(file, 0);
  if (first_line.starts_with("#!")) {
    const std::string_view words = trimmed(std::string_view(first_line).substr(2));
    const std::string interpreter(words.substr(0, words.find_first_of(" \t")));
    Obstacle obstacle = check_elf(sys::Descriptor(open(interpreter.c_str(), O_RDONLY | O_CLOEXEC)));
    if (!obstacle.reason.empty())
      obstacle.reason = "is run by " + interpreter + ", which " + obstacle.reason;
    return obstacle;
  }
  if (gains_privileges(path))
    return {"gains privileges when it starts, so the loader ignores LD_PRELOAD"};
  // The loader itself has no interpreter, and does preload.
  return base_name(path).starts_with("ld-linux") ? Obstacle() : check_elf(file);
}

}  // namespace memwatch::cli
