#include "report/render/json_parts.h"
#include "report/text.h"

namespace memwatch::report {

Json to_json(const Event& event) {
  const ledger::Request& request = event.request;
  Json out = {
      {"call", event.call}, {"space", to_text(event.space)}, {"requested_bytes", request.bytes()}};
  if (request.count != 1) {
    out["elements"] = request.count;
    out["element_bytes"] = request.size;
  }
  if (request.alignment != 0) out["alignment"] = request.alignment;
  out["count"] = event.count;
  out["frames"] = to_json(event.frames);
  return out;
}

Json to_json(const Failure& failure) {
  Json out = to_json(static_cast<const Event&>(failure));
  out.update({{"error", failure.error},
              {"error_code", failure.error_code},
              {"error_text", failure.error_text},
              {"verdict", name_of(failure.diagnosis.verdict)},
              {"out_of_memory", failure.diagnosis.out_of_memory},
              {"cause", failure.diagnosis.cause},
              {"next", failure.diagnosis.next},
              {"retries", failure.retries},
              {"outcome", name_of(failure.outcome)},
              {"rss_bytes", failure.rss_bytes},
              {"memory", to_json(failure.memory)},
              {"holders", to_json(failure.holders)}});
  return out;
}

Json to_json(const Devices& devices) { return {{"watched", devices.watched}}; }

}  // namespace memwatch::report
