// Sortable tables: call sites, phases and processes.

const FIRST_ROWS = 20;
const MORE_ROWS = 200;
const STACKS_SHOWN = 5;

// A column has a title, value(item) to sort by, and cell(item), which gives the cell's children.
class Table {
  #container;
  #columns;
  #items;
  #sortedBy;
  #descending = true;
  #shown;

  constructor(container, columns, sortedBy) {
    this.#container = container;
    this.#columns = columns;
    this.#sortedBy = sortedBy;
  }

  show(items) {
    const column = this.#sortedBy;
    const order = this.#descending ? -1 : 1;
    this.#items = items;
    this.#shown = 0;
    const keyed = items.map((item) => [column?.value(item) ?? 0, item]);
    const sorted = keyed
      .sort(([left], [right]) => order * ((left > right) - (left < right)))
      .map(([, item]) => item);
    const body = element("tbody");
    const more = button("", () => this.#extend(body, more, sorted, MORE_ROWS));
    const headings = this.#columns.map((each) => this.#heading(each));
    this.#container.replaceChildren(
      element("table", "", element("thead", "", element("tr", "", ...headings)), body),
      more,
    );
    this.#extend(body, more, sorted, FIRST_ROWS);
  }

  #extend(body, more, sorted, count) {
    for (const item of sorted.slice(this.#shown, (this.#shown += count))) {
      body.append(
        element(
          "tr",
          "",
          ...this.#columns.map((column) =>
            element("td", column.isName ? "name" : "", ...column.cell(item)),
          ),
        ),
      );
    }
    more.hidden = this.#shown >= sorted.length;
    more.textContent = `Show more (${countText(sorted.length - this.#shown)} left)`;
  }

  #heading(column) {
    const sort = () => {
      this.#descending = column === this.#sortedBy ? !this.#descending : !column.isName;
      this.#sortedBy = column;
      this.show(this.#items);
      this.#container.querySelector("th[aria-sort] button").focus();
    };
    const heading = element("th", column.isName ? "name" : "", button("", sort, column.title));
    if (column === this.#sortedBy)
      heading.setAttribute("aria-sort", this.#descending ? "descending" : "ascending");
    return heading;
  }
}

const figureColumn = (measure) => ({
  title: measure.title,
  value: (item) => item[measure.key],
  cell: (item) => [item[measure.key] === undefined ? "" : figureText(item, measure)],
});

// Parentheses hold what is notable, and brackets only where it was.
const remark = (text) =>
  text ? [element("span", text.startsWith("(") ? "remark warning" : "remark", text)] : [];

function stackList(row, view) {
  const stacks = row.stacks
    .slice()
    .sort((left, right) => right[view.measure.key] - left[view.measure.key]);
  const parts = stacks.slice(0, STACKS_SHOWN).flatMap((stack) => [
    element(
      "p",
      "muted",
      `${view.measure.title}: ${figureText(stack, view.measure)} in ${stack.process.name}`,
    ),
    element(
      "ol",
      "",
      ...view
        .framesOf(stack)
        .slice()
        .reverse()
        .map((frame) =>
          element(
            "li",
            frame.kind,
            element("code", "", frame.name),
            element("span", "muted", frame.place),
          ),
        ),
    ),
  ]);
  if (stacks.length > STACKS_SHOWN)
    parts.push(element("p", "muted", `and ${countText(stacks.length - STACKS_SHOWN)} more`));
  return parts;
}

function stacksToggle(row, view) {
  let details;
  const toggle = button(
    "",
    () => {
      if (details) {
        details.remove();
        details = undefined;
      } else {
        const line = toggle.closest("tr");
        const cell = element("td", "name", ...stackList(row, view));
        cell.colSpan = line.cells.length;
        line.after((details = element("tr", "details", cell)));
      }
      toggle.setAttribute("aria-expanded", details !== undefined);
    },
    element("code", "", row.name),
  );
  toggle.setAttribute("aria-expanded", false);
  return toggle;
}

function siteTable(measures, view) {
  const share = (row) => (view.space.peak > 0 ? row.atPeak / view.space.peak : 0);
  const [atPeak, ...others] = measures.map(figureColumn);
  return new Table(
    byId("sites"),
    [
      {
        title: "Call site",
        isName: true,
        value: (row) => row.name,
        cell: (row) => [stacksToggle(row, view), ...remark(row.remark)],
      },
      atPeak,
      {
        title: "Of run's peak",
        value: share,
        cell: (row) => [shareText(share(row)), bar(share(row))],
      },
      ...others,
      { title: "Largest", value: (row) => row.largest, cell: (row) => [sizeText(row.largest)] },
    ],
    atPeak,
  );
}

function showPhases(report, space) {
  byId("phases-section").hidden = space.phases.length === 0;
  const label = (phase) => report.processes[phase.process].label;
  const inProcess = { title: "Process", value: label, cell: (phase) => [label(phase)] };
  new Table(byId("phases"), [
    {
      title: "Phase",
      isName: true,
      value: (phase) => phase.name,
      cell: (phase) => [
        element("code", "", phase.name),
        ...remark(phase.endedHere && "(ended here)"),
      ],
    },
    ...(report.processes.length > 1 ? [inProcess] : []),
    ...[
      { title: `Peak ${space.name}`, key: "peak", text: sizeText },
      { title: "Rise", key: "rise", text: changeText },
      { title: "Kept", key: "kept", text: changeText },
      { title: "Times", key: "count", text: countText },
    ].map(figureColumn),
  ]).show(space.phases);
}

function showProcesses({ processes }) {
  byId("processes-section").hidden = processes.length < 2;
  const [pid, peak, rss] = [
    { title: "PID", key: "pid", text: String },
    { title: "Peak", key: "peak", text: sizeText },
    { title: "Peak RSS", key: "rss", text: (bytes) => (bytes ? sizeText(bytes) : "") },
  ].map(figureColumn);
  new Table(
    byId("processes"),
    [
      {
        title: "Process",
        isName: true,
        value: (process) => process.label,
        cell: (process) => [element("code", "", process.label)],
      },
      pid,
      {
        title: "End",
        value: (process) => process.end ?? "",
        cell: (process) => [element("span", process.killed ? "fault" : "", process.end ?? "")],
      },
      peak,
      rss,
    ],
    peak,
  ).show(processes);
}
