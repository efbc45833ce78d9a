// The top of the report: diagnoses, notes and totals.

function findingTable({ heading, rows }) {
  const line = (tag, { cells, name, remark }) =>
    element(
      "tr",
      "",
      ...cells.map((cell) => element(tag, "", cell)),
      element(tag, "name", name, element("span", "remark", remark)),
    );
  return element("table", "", line("th", heading), ...rows.map((row) => line("td", row)));
}

function partContent(part) {
  if (part.rows) return findingTable(part);
  if (part.items) return element("pre", "", part.items.join(" "));
  const badge = part.verdict ? [element("span", "badge", part.verdict)] : [];
  return element("p", "", ...badge, part.text);
}

function findingCard({ tone, headline, parts }, isOpen) {
  if (parts.length === 0) return element("article", tone, element("p", "", headline));
  const body = element("dl");
  for (const part of parts) {
    if (part.label || !body.lastChild) {
      body.append(element("dt", "", part.label), element("dd", part.label === "next" ? "next" : ""));
    }
    body.lastChild.append(partContent(part));
  }
  const details = element("details", "", element("summary", "", headline), body);
  details.open = isOpen;
  return element("article", tone, details);
}

function showFindings(report) {
  // A warning that a fault followed would mostly repeat it.
  const worst = report.findings[0]?.tone;
  for (const finding of report.findings) {
    byId("findings").append(findingCard(finding, finding.tone === worst));
  }
  const notes = report.notes.map((note) => element("p", "", `Note: ${note}`));
  if (notes.length > 0) byId("findings").append(element("article", "note", ...notes));
}

function tile(tone, title, figure, ...details) {
  return element(
    "div",
    `tile ${tone}`,
    element("span", "muted", title),
    element("strong", "", figure),
    element("div", "muted", ...details),
  );
}

function showTotals(report) {
  const tiles = report.spaces.map((space) =>
    space.name === "heap" && !report.sawHeap
      ? tile("", "Peak heap", "not seen")
      : tile(
          "",
          `Peak ${space.name}`,
          sizeText(space.peak),
          element("p", "", `${sizeText(space.live)} ${report.running ? "live" : "live at exit"}`),
          element(
            "p",
            "",
            `${countText(space.allocations)} allocation${space.allocations === 1 ? "" : "s"}`,
          ),
        ),
  );
  if (report.peakRss) {
    tiles.push(
      tile(
        "",
        "Peak RSS",
        sizeText(report.peakRss) + (report.peakRssIsLowerBound ? "+" : ""),
        report.processes.length > 1 ? "of the largest process" : "resident, files included",
      ),
    );
  }
  if (report.limit) {
    const { name, used, bytes } = report.limit;
    tiles.push(
      tile(
        used >= 0.9 * bytes ? "fault" : "",
        "Nearest limit",
        `${shareText(used / bytes)} of ${sizeText(bytes)}`,
        bar(used / bytes),
        name,
      ),
    );
  }
  byId("tiles").replaceChildren(...tiles);
}
