// The top of the page: diagnoses, notes and totals.

const PROSE_LABELS = ["cause", "next", "note", "passed", "unchecked"];

// A finding's body is in the layout of a log: "  label   text", continued under the text.
function labelledParts(lines) {
  const parts = [];
  for (const line of lines) {
    const label = /^ {2}(held by|\S+)/.exec(line);
    if (label || parts.length === 0) parts.push({ label: label?.[1] ?? "", lines: [] });
    parts.at(-1).lines.push(label ? line.replace(label[0], " ".repeat(label[0].length)) : line);
  }
  return parts;
}

// Each sentence of a cause starts a line, and nothing else tells them apart.
function prose({ label, lines }) {
  const text = lines
    .map((line) => line.trim())
    .join(label === "cause" ? "\n" : " ")
    .replaceAll("\n+ ", " + ");
  const verdict = /^\[(\w+)\] /.exec(text);
  return verdict ? [element("span", "badge", verdict[1]), text.slice(verdict[0].length)] : [text];
}

function columns(lines) {
  const indent = Math.min(...lines.map((line) => line.search(/\S|$/)));
  return [element("pre", "", lines.map((line) => line.slice(indent)).join("\n"))];
}

function findingCard({ tone, text }, isOpen) {
  const [first, ...lines] = text.split("\n").filter((line) => line.trim());
  const headline = first.replace(/^memwatch: /, "");
  if (lines.length === 0) return element("article", tone, element("p", "", headline));
  const body = element("dl");
  for (const part of labelledParts(lines)) {
    const content = PROSE_LABELS.includes(part.label) ? prose(part) : columns(part.lines);
    body.append(
      element("dt", "", part.label),
      element("dd", part.label === "next" ? "next" : "", ...content),
    );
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
