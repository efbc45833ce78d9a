// Reads what data.cpp wrote, and connects the controls.

function readReport() {
  const report = JSON.parse(byId("data").textContent);
  report.frames = report.frames.map(([name, brief, kind, place]) => ({ name, brief, kind, place }));
  report.processFrames = report.processes.map(({ label }) => ({
    name: label,
    kind: "group",
    place: "",
  }));
  const framesOf = (numbers) => numbers.map((number) => report.frames[number]);
  for (const space of report.spaces) {
    space.rows = space.rows.map(
      ([name, remark, atPeak, live, allocated, allocations, largest, estimated]) => ({
        name,
        remark,
        atPeak,
        live,
        allocated,
        allocations,
        largest,
        estimated,
        stacks: [],
      }),
    );
    space.stacks = space.stacks.map(
      ([process, row, atPeak, live, allocated, allocations, estimated, telling, all]) => {
        const stack = {
          process: report.processFrames[process],
          atPeak,
          live,
          allocated,
          allocations,
          estimated,
          telling: framesOf(telling),
          all: framesOf(all),
        };
        space.rows[row]?.stacks.push(stack);
        return stack;
      },
    );
  }
  return report;
}

// What the flame graph and the site table show.
class View {
  everyFrame = false;
  query = "";
  #report;

  constructor(report, measure) {
    this.#report = report;
    this.space =
      report.spaces.find((space) => space.name === report.leadingSpace) ?? report.spaces[0];
    this.measure = measure;
  }

  // Outermost first.
  framesOf(stack) {
    return this.everyFrame ? stack.all : stack.telling;
  }

  // With several processes, the process is the outermost frame.
  frameAt(stack, depth) {
    if (this.#report.processes.length < 2) return this.framesOf(stack)[depth];
    return depth === 0 ? stack.process : this.framesOf(stack)[depth - 1];
  }

  search(text) {
    this.query = text.trim().toLowerCase();
    for (const frame of [...this.#report.frames, ...this.#report.processFrames]) {
      frame.matches =
        this.query !== "" && `${frame.name}\n${frame.place}`.toLowerCase().includes(this.query);
    }
  }

  matches(stack) {
    const showsProcess = this.#report.processes.length > 1;
    return (
      (showsProcess && stack.process.matches) || this.framesOf(stack).some((frame) => frame.matches)
    );
  }

  rows() {
    if (!this.query) return this.space.rows;
    return this.space.rows.filter(
      (row) =>
        row.name.toLowerCase().includes(this.query) ||
        row.stacks.some((stack) => this.matches(stack)),
    );
  }
}

function showChoices(container, choices, titleOf, chosen, onChoose) {
  const press = (pressed) =>
    choices.forEach((choice, index) =>
      container.children[index].setAttribute("aria-pressed", choice === pressed),
    );
  container.append(
    ...choices.map((choice) =>
      button(
        "",
        () => {
          press(choice);
          onChoose(choice);
        },
        titleOf(choice),
      ),
    ),
  );
  press(chosen);
}

function showSites(report) {
  const measures = [
    { title: "At peak", key: "atPeak", text: sizeText },
    { title: report.running ? "Live" : "Live at exit", key: "live", text: sizeText },
    { title: "Allocated", key: "allocated", text: sizeText },
    { title: "Allocations", key: "allocations", text: countText },
  ];
  const view = new View(report, measures[0]);
  const flame = new FlameGraph();
  const table = siteTable(measures, view);
  const change = (changes) => {
    Object.assign(view, changes);
    flame.show(view);
    table.show(view.rows());
    showPhases(report, view.space);
  };
  showChoices(
    byId("spaces"),
    report.spaces,
    (space) => space.name,
    view.space,
    (space) => change({ space }),
  );
  showChoices(
    byId("measures"),
    measures,
    (measure) => measure.title,
    view.measure,
    (measure) => change({ measure }),
  );
  byId("every-frame").addEventListener("change", (event) =>
    change({ everyFrame: event.target.checked }),
  );
  byId("search").addEventListener("input", (event) => {
    view.search(event.target.value);
    flame.draw();
    table.show(view.rows());
  });
  addEventListener("keydown", (event) => {
    if (event.target === byId("search")) return;
    if (event.key === "Escape") flame.resetZoom();
    if (event.key !== "/") return;
    event.preventDefault();
    byId("search").focus();
  });
  change({});
}

function showHeader(report) {
  const started = `${new Date(1000 * report.startedAt).toISOString().slice(0, 19).replace("T", " ")} UTC`;
  const facts = [
    report.outcome,
    report.host,
    report.rank !== undefined && `rank ${report.rank}`,
    started,
    report.sampleBytes > 0 && `stacks sampled about once per ${sizeText(report.sampleBytes)}`,
  ];
  byId("command").textContent = report.command;
  byId("facts").textContent = facts.filter(Boolean).join(" \u00b7 ");
}

// The theme follows the system's until the button is pressed.
function showThemed(report) {
  const setTheme = (isDark) => {
    document.documentElement.dataset.theme = isDark ? "dark" : "light";
    byId("theme").textContent = isDark ? "Light" : "Dark";
    showTimeline(report);
  };
  const system = matchMedia("(prefers-color-scheme: dark)");
  system.addEventListener("change", () => setTheme(system.matches));
  byId("theme").addEventListener("click", () =>
    setTheme(document.documentElement.dataset.theme !== "dark"),
  );
  setTheme(system.matches);
}

const report = readReport();
document.querySelector("main").hidden = false;
showHeader(report);
showFindings(report);
showTotals(report);
showThemed(report);
showSites(report);
showProcesses(report);
// Last, so that the text stays in view if anything above fails.
byId("text").open = false;
