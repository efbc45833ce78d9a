#include "formats/json/json.h"
#include "formats/json/writer.h"
#include "naming/call_site.h"

namespace memwatch::report {

// The results of `diff` and `merge` are only written.

void fields(JsonWriter& out, Diff::Total& total) {
  out("old", total.before);
  out("new", total.after);
}

void fields(JsonWriter& out, SiteChange& change) {
  const auto figures_of = [](const Site* site) {
    return site == nullptr ? std::nullopt
                           : std::optional(Site{site->space, site->figures, site->frames});
  };
  out("name", call_site_name(change.site().frames));
  out("old", figures_of(change.old_site));
  out("new", figures_of(change.new_site));
}

void fields(JsonWriter& out, Diff& diff) {
  out("memory", [&] {
    for (const Diff::Total& total : diff.totals) out(to_text(total.space), total);
  });
  out("notes", diff.notes);
  out("sites", diff.sites);
}

void fields(JsonWriter& out, RankSpread& spread) {
  out("space", spread.space ? kind_of(*spread.space).name : "rss");
  out.optional("site", spread.site);
  out("bytes", spread.bytes);
  out.optional("is_lower_bound", spread.is_lower_bound);
  out("others", [&] {
    out("lowest", spread.lowest);
    out("median", spread.median);
    out("highest", spread.highest);
  });
}

void fields(JsonWriter& out, RankRange& range) {
  out("first", range.first);
  out("last", range.last);
}

void fields(JsonWriter& out, LeftOut& entry) {
  out("file", entry.file);
  out("reason", entry.reason);
  out("message", entry.message);
}

void fields(JsonWriter& out, RankProfile& rank) {
  out("rank", rank.rank);
  out("file", rank.file);
  out("host", rank.host);
  out("complete", rank.complete);
  out("fate", rank.fate.kind);
  out("peak_bytes", [&] {
    for (const auto& [space, bytes] : rank.peak_bytes) out(kind_of(space).name, bytes);
  });
  out("peak_rss_bytes",
      rank.peak_rss_bytes == 0 ? std::nullopt : std::optional(rank.peak_rss_bytes));
}

void fields(JsonWriter& out, Job& job) {
  out("rank_count", job.rank_count == 0 ? std::nullopt : std::optional(job.rank_count));
  out("suspect", job.ranks[job.suspect].rank);
  out("peaks", job.peaks);
  out("sites", job.sites);
  out("missing", job.missing);
  out("stale", job.stale);
  out("left_out", job.left_out);
  out("ranks", job.ranks);
}

std::string json_text(const Report& report) { return JsonWriter::text_of(report); }
std::string json_text(const Stack& frames) { return JsonWriter::text_of(frames); }
std::string json_text(const Diff& diff) { return JsonWriter::text_of(diff); }
std::string json_text(const Job& job) { return JsonWriter::text_of(job); }

}  // namespace memwatch::report
