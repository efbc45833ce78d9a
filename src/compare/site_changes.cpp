#include "compare/site_changes.h"

#include <algorithm>
#include <array>
#include <span>
#include <string_view>
#include <tuple>
#include <utility>

namespace memwatch::report {
namespace {

using Entry = std::pair<const SiteKey, SiteSum>;
using Entries = std::vector<const Entry*>;

// A line number says little once code has been edited, so the lines of one function are told apart
// by how they allocate. These are the likenesses, the surest first.
using Likeness = std::array<std::uint64_t, 4>;
Likeness by_all_figures(const SiteFigures& site) {
  return {site.allocations, site.allocated_bytes, site.live_bytes, site.bytes_at_peak};
}
Likeness by_allocations(const SiteFigures& site) {
  return {site.allocations, site.allocated_bytes};
}
Likeness by_block_size(const SiteFigures& site) { return {site.largest_bytes}; }
Likeness by_count(const SiteFigures& site) { return {site.allocations}; }
Likeness by_nothing(const SiteFigures& /*site*/) { return {}; }

// How much of their keys two sites must share.
enum class Sharing : std::uint8_t { kFunctions, kFiles, kPlace };

struct MatchPass {
  Likeness (*likeness)(const SiteFigures&);
  Sharing sharing;
  bool needs_equal_numbers = false;  // Of old and new sites, or else none of them are paired.

  [[nodiscard]] auto signature(const Entry* entry) const {
    const auto part = [&](const std::string& text, Sharing least) {
      return sharing >= least ? std::string_view(text) : std::string_view();
    };
    return std::tuple(likeness(entry->second.figures), std::string_view(entry->first.functions),
                      part(entry->first.files, Sharing::kFiles),
                      part(entry->first.place, Sharing::kPlace));
  }
};

constexpr std::array kPasses = {
    MatchPass{by_all_figures, Sharing::kPlace},     MatchPass{by_all_figures, Sharing::kFiles},
    MatchPass{by_allocations, Sharing::kPlace},     MatchPass{by_allocations, Sharing::kFiles},
    MatchPass{by_allocations, Sharing::kFunctions}, MatchPass{by_block_size, Sharing::kPlace},
    MatchPass{by_block_size, Sharing::kFiles},      MatchPass{by_nothing, Sharing::kFiles, true},
    MatchPass{by_count, Sharing::kPlace},           MatchPass{by_count, Sharing::kFiles},
    MatchPass{by_nothing, Sharing::kPlace},
};

// Pairs sites with equal signatures, in the order of their lines, and leaves the others.
void match_pass(const MatchPass& pass, Entries& old_entries, Entries& new_entries,
                std::vector<SiteChange>& pairs) {
  const auto signature = [&](const Entry* entry) { return pass.signature(entry); };
  for (Entries* entries : {&old_entries, &new_entries})
    std::ranges::sort(*entries, {}, [&](const Entry* entry) {
      return std::tuple_cat(signature(entry), std::tie(entry->first));
    });

  const auto take_alike = [&](std::span<const Entry*>& rest, const auto& wanted) {
    const auto alike = std::ranges::equal_range(rest, wanted, {}, signature);
    rest = {alike.end(), rest.end()};
    return std::span(alike);
  };
  std::span old_rest(old_entries);
  std::span new_rest(new_entries);
  while (!old_rest.empty() && !new_rest.empty()) {
    const auto wanted = signature(old_rest.front());
    const std::span olds = take_alike(old_rest, wanted);
    const std::span news = take_alike(new_rest, wanted);
    if (pass.needs_equal_numbers && olds.size() != news.size()) continue;
    for (std::size_t index = 0; index < std::min(olds.size(), news.size()); ++index)
      pairs.push_back({&std::exchange(olds[index], nullptr)->second,
                       &std::exchange(news[index], nullptr)->second});
  }
  std::erase(old_entries, nullptr);
  std::erase(new_entries, nullptr);
}

Entries entries_of(const Profile& profile) {
  Entries entries;
  for (const Entry& entry : profile.sites) entries.push_back(&entry);
  return entries;
}

auto weight(const SiteChange& change) {
  return std::tuple(std::max(change.distance(&SiteFigures::bytes_at_peak),
                             change.distance(&SiteFigures::live_bytes)),
                    change.distance(&SiteFigures::allocated_bytes),
                    change.distance(&SiteFigures::allocations));
}

}  // namespace

std::vector<SiteChange> site_changes(const Profile& old_profile, const Profile& new_profile) {
  Entries old_entries = entries_of(old_profile);
  Entries new_entries = entries_of(new_profile);
  std::vector<SiteChange> changes;
  for (const MatchPass& pass : kPasses) match_pass(pass, old_entries, new_entries, changes);
  for (const Entry* entry : new_entries) changes.push_back({nullptr, &entry->second});
  for (const Entry* entry : old_entries) changes.push_back({&entry->second, nullptr});
  std::erase_if(changes, [](const SiteChange& change) {
    return by_all_figures(change.before()) == by_all_figures(change.after());
  });
  std::ranges::stable_sort(changes, std::greater(), weight);
  return changes;
}

}  // namespace memwatch::report
