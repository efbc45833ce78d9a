#include "run/program_file.h"

#include <alloca.h>
#include <elf.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstring>

#include "base/options.h"
#include "base/system.h"

namespace memwatch::run {
namespace {

using Start = std::array<char, kFirstLineBytes>;

// The kernel follows no longer chain of scripts.
constexpr int kMostInterpreters = 5;

template <class Value>
bool read_at(int file, std::uint64_t offset, Value& value) {
  return sys::call(SYS_pread64, file, &value, sizeof value, offset) > 0;
}

// Opening anything else could block, or act on a device.
bool is_executable_file(const char* path) {
  struct stat status{};
  return sys::call(SYS_newfstatat, AT_FDCWD, path, &status, 0) == 0 && S_ISREG(status.st_mode) &&
         (status.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)) != 0;
}

sys::Descriptor open_program(const char* path) {
  if (!is_executable_file(path)) return sys::Descriptor();
  return sys::Descriptor(sys::call(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC));
}

Program::Kind kind_of_elf(int file, const Start& start) {
  Elf64_Ehdr header;
  std::memcpy(&header, start.data(), sizeof header);
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) return Program::kUnknown;
  if (header.e_ident[EI_CLASS] != ELFCLASS64) return Program::k32Bit;
  if (header.e_machine != arch::kElfMachine) return Program::kOtherProcessor;
  std::array<Elf64_Phdr, 8> batch{};
  for (std::size_t index = 0; index < header.e_phnum; ++index) {
    if (index % batch.size() == 0 &&
        !read_at(file, header.e_phoff + index * sizeof(Elf64_Phdr), batch))
      return Program::kUnknown;
    const Elf64_Phdr& segment = batch[index % batch.size()];
    if (segment.p_type != PT_INTERP) continue;
    Start loader{};
    read_at(file, segment.p_offset, loader);
    return base_name(field_text(loader)).starts_with("ld-musl") ? Program::kMusl : Program::kGlibc;
  }
  return Program::kStatic;
}

}  // namespace

Program examine_program(int descriptor) {
  Program program;
  sys::Descriptor interpreter;
  for (int depth = 0; depth <= kMostInterpreters && descriptor >= 0; ++depth) {
    Start start{};
    if (!read_at(descriptor, 0, start)) break;
    std::string_view line = field_text(start);
    if (!line.starts_with("#!")) {
      program.kind = kind_of_elf(descriptor, start);
      break;
    }
    line.remove_prefix(std::min(line.find_first_not_of(" \t", 2), line.size()));
    TextWriter(program.interpreter)
        << std::string_view(line.data(), std::min(line.find_first_of(" \t\n"), line.size()));
    interpreter = open_program(program.interpreter.data());
    descriptor = interpreter.get();
  }
  return program;
}

Program examine_program(const char* path) { return examine_program(open_program(path).get()); }

Program examine_command(const char* name, const char* const* environment) {
  const std::string_view command = name;
  if (command.find('/') != std::string_view::npos) return examine_program(name);
  std::string_view folders = find_variable(environment, "PATH");
  if (folders.data() == nullptr) folders = "/bin:/usr/bin";
  // No more than it takes, since the thread may have the smallest stack.
  const std::size_t bytes = std::min<std::size_t>(folders.size() + command.size() + 2, PATH_MAX);
  const std::span storage(static_cast<char*>(alloca(bytes)), bytes);
  for (auto left = std::ranges::count(folders, ':'); left >= 0; --left) {
    const std::string_view folder = take_field(folders, ':');
    TextWriter path(storage);
    path << folder << (folder.empty() ? "" : "/") << command;
    if (is_executable_file(path.c_str())) return examine_program(path.c_str());
  }
  return {};
}

}  // namespace memwatch::run
