#include "watcher/early_warning.h"

#include <thread>

#include "formats/json/json.h"
#include "formats/text/text.h"

namespace memwatch::watcher {
namespace {

using namespace report;
using namespace std::chrono_literals;
using std::chrono::steady_clock;

// Few enough to name quickly and in little memory.
constexpr std::size_t kSitesInHaste = 512;

// A job that passes the text that `make` returns through its pipe.
std::unique_ptr<BackgroundJob> start(const SymbolWorker& symbols, const auto& make) {
  return std::make_unique<BackgroundJob>([&](int pipe) {
    symbols.run([&](Symbolizer& symbolizer) -> Delivery {
      return [pipe, text = make(symbolizer)] {
        write_all(pipe, text);
        return 0;
      };
    });
  });
}

}  // namespace

void EarlyWarning::prepare(const PendingAlarm& warning) {
  preparing_since_ = steady_clock::now();
  preparing_ = start(symbols_, [&](Symbolizer& symbolizer) {
    resolve(warning, symbolizer, kSitesInHaste);
    return json_text(symbolizer.known_frames());
  });
}

bool EarlyWarning::collect() {
  const std::optional<std::string> text = is_preparing() ? preparing_->text() : std::nullopt;
  if (!text) return false;
  preparing_.reset();
  preparing_took_ = steady_clock::now() - preparing_since_;
  try {
    Stack frames = read_stack(*text);
    // With less room it may have got no further than functions or addresses, and then the earlier
    // names are better.
    const auto has_line = [](const auto& frame) { return frame->line != 0; };
    if (std::ranges::any_of(frames, has_line) || std::ranges::none_of(frames_, has_line))
      frames_ = std::move(frames);
    return true;
  } catch (const std::exception&) {
    return true;  // The job had no room at all. What was named before still holds.
  }
}

bool EarlyWarning::has_time() const {
  return !monitor_.kill_comes_within(std::max<steady_clock::duration>(500ms, 8 * preparing_took_));
}

void EarlyWarning::print_headline(const Limit& limit) {
  Alarm warning;
  warning.limit = limit;
  outputs_.text.print(text_of({alarm_finding(warning, outputs_.options).headline}));
}

void EarlyWarning::print_holders(const PendingAlarm& warning, const Limit& limit) {
  const bool is_hurried = limit.ends_in_a_kill() && !has_time();
  collect();
  // Starting again would lose the head start of a job that is under way.
  while (is_hurried && frames_.empty() && is_preparing() && !collect())
    std::this_thread::sleep_for(500us);
  preparing_.reset();
  std::string text = is_hurried && !frames_.empty() ? "" : name_anew(warning, limit);
  if (text.empty()) {
    Symbolizer prepared(Detail::kAddresses);
    prepared.learn(frames_);
    text = body_text(resolve(warning, prepared, kSitesInHaste));
  }
  outputs_.text.print(text);
}

std::string EarlyWarning::name_anew(const PendingAlarm& warning, const Limit& limit) {
  const auto job = start(symbols_, [&](Symbolizer& symbolizer) {
    // The prepared frames stand in for those that there is no longer room to read.
    symbolizer.learn(frames_);
    return body_text(resolve(warning, symbolizer));
  });
  for (;; std::this_thread::sleep_for(1ms)) {
    if (const std::optional<std::string> text = job->text()) return *text;
    if (!frames_.empty() && monitor_.is_critical(limit)) return {};
  }
}

std::string EarlyWarning::body_text(const Alarm& warning) const {
  Finding body = alarm_finding(warning, outputs_.options);
  body.headline.clear();
  return text_of(body);
}

}  // namespace memwatch::watcher
