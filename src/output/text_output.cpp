#include "output/text_output.h"

#include <spdlog/details/null_mutex.h>
#include <spdlog/logger.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/base_sink.h>
#include <spdlog/sinks/basic_file_sink.h>
#include <unistd.h>

#include <cstring>

#include "model/text.h"
#include "output/output_file.h"
#include "output/shared_value.h"

namespace memwatch::watcher {
namespace {

// The program may have made the shared pipe non-blocking, and stdio would drop what does not fit.
class StreamSink : public spdlog::sinks::base_sink<spdlog::details::null_mutex> {
 public:
  explicit StreamSink(int descriptor) : descriptor_(descriptor) {}

 private:
  void sink_it_(const spdlog::details::log_msg& message) override {
    write_all(descriptor_, {message.payload.data(), message.payload.size()});
  }
  void flush_() override {}

  int descriptor_;
};

std::shared_ptr<spdlog::logger> plain_logger(spdlog::sink_ptr sink) {
  auto logger = std::make_shared<spdlog::logger>("memwatch", std::move(sink));
  logger->set_formatter(
      std::make_unique<spdlog::pattern_formatter>("%v", spdlog::pattern_time_type::utc, ""));
  logger->flush_on(spdlog::level::info);
  logger->set_error_handler([](const std::string& /*message*/) {});
  return logger;
}

}  // namespace

TextOutput::TextOutput(std::string log_path)
    : log_path_(std::move(log_path)),
      log_failed_(&make_shared_with_children<bool>()),
      stderr_(plain_logger(std::make_shared<StreamSink>(STDERR_FILENO))) {
  if (log_path_.empty() || log_path_ == "/dev/stderr") return;
  if (log_path_ == "/dev/stdout") {
    // Opening it anew would give a redirected stdout a second file position.
    log_ = plain_logger(std::make_shared<StreamSink>(STDOUT_FILENO));
    return;
  }
  spdlog::file_event_handlers unbuffered;
  unbuffered.after_open = [](const spdlog::filename_t& /*name*/, std::FILE* file) {
    std::setvbuf(file, nullptr, _IONBF, 0);
  };
  try {
    // Held until the sink has the pipe open too, so that its reader sees no end in between.
    std::error_code ignored;
    const sys::Descriptor pipe = std::filesystem::is_fifo(log_path_, ignored)
                                     ? open_to_write(log_path_, 0)
                                     : sys::Descriptor();
    log_ = plain_logger(
        std::make_shared<spdlog::sinks::basic_file_sink_st>(log_path_, false, unbuffered));
  } catch (const std::system_error& error) {
    give_up_log(error.code().message());
  } catch (const spdlog::spdlog_ex& error) {
    // The message ends with the system's reason.
    const std::string_view message = error.what();
    give_up_log(message.substr(message.rfind(": ") + 2));
  }
}

void TextOutput::print(std::string_view text) {
  if (text.empty()) return;
  if (has_log()) {
    int error = 0;
    log_->set_error_handler([&error](const std::string& /*message*/) { error = errno; });
    log_->log(spdlog::level::info, text);
    if (error == 0) return;
    give_up_log(std::strerror(error));
  }
  print_to_stderr(text);
}

void TextOutput::print_to_stderr(std::string_view text) {
  if (text.empty()) return;
  stderr_->log(spdlog::level::info, text);
}

void TextOutput::give_up_log(std::string_view reason) {
  *log_failed_ = true;
  print_to_stderr(fmt::format("memwatch: cannot write MEMWATCH_LOG file {}: {}; using stderr\n",
                              report::printable(log_path_), reason));
}

}  // namespace memwatch::watcher
