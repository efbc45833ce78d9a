#include "compare/job.h"
#include "formats/json/json_parts.h"

namespace memwatch::report {
namespace {

Json contrasts_json(const std::vector<RankSpread>& contrasts) {
  Json out = Json::array();
  for (const RankSpread& spread_of : contrasts) {
    Json& entry = out.emplace_back(Json{{"space", spread_of.space}});
    if (!spread_of.site.empty()) entry["site"] = spread_of.site;
    entry["bytes"] = spread_of.bytes;
    if (spread_of.is_lower_bound) entry["is_lower_bound"] = true;
    entry["others"] = {
        {"lowest", spread_of.lowest}, {"median", spread_of.median}, {"highest", spread_of.highest}};
  }
  return out;
}

Json ranges_json(const std::vector<RankRange>& ranges) {
  Json out = Json::array();
  for (const auto& [first, last] : ranges) out.push_back({{"first", first}, {"last", last}});
  return out;
}

Json rank_json(const RankProfile& rank) {
  Json peaks = Json::object();
  for (const auto& [space, bytes] : rank.peak_bytes) peaks[common_space_name(space)] = bytes;
  return {{"rank", rank.rank},
          {"file", rank.file},
          {"host", rank.host},
          {"complete", rank.complete},
          {"fate", Fate::kNames[rank.fate.kind]},
          {"peak_bytes", peaks},
          {"peak_rss_bytes", rank.peak_rss_bytes == 0 ? Json() : Json(rank.peak_rss_bytes)}};
}

}  // namespace

std::string job_json(const Job& job) {
  Json out = {{"rank_count", job.rank_count == 0 ? Json() : Json(job.rank_count)},
              {"suspect", job.ranks[job.suspect].rank},
              {"peaks", contrasts_json(job.peaks)},
              {"sites", contrasts_json(job.sites)},
              {"missing", ranges_json(job.missing)},
              {"stale", ranges_json(job.stale)},
              {"left_out", Json::array()},
              {"ranks", Json::array()}};
  for (const LeftOut& entry : job.left_out) {
    out["left_out"].push_back({{"file", entry.file},
                               {"reason", LeftOut::kNames[entry.reason]},
                               {"message", entry.message}});
  }
  for (const RankProfile& rank : job.ranks) out["ranks"].push_back(rank_json(rank));
  return out.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace memwatch::report
