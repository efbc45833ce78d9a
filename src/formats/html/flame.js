// The flame graph: callers above, and each frame as wide as the memory allocated under it.

const ROW_PIXELS = 23;
const NARROWEST_PIXELS = 2;
const CHARACTER_PIXELS = 7.3;
const FEWEST_CHARACTERS = 3;

// A node splits its stacks among children only when it is drawn, so a huge report opens quickly.
class FlameNode {
  value = 0;
  estimated = false;
  stacks = [];
  #children;

  constructor(frame, parent) {
    this.frame = frame;
    this.parent = parent;
    this.depth = parent ? parent.depth + 1 : 0;
  }

  add(stack, view) {
    this.stacks.push(stack);
    this.value += stack[view.measure.key];
    this.estimated ||= stack.estimated;
  }

  // The widest first.
  children(view) {
    if (this.#children) return this.#children;
    const byFrame = new Map();
    for (const stack of this.stacks) {
      const frame = view.frameAt(stack, this.depth);
      if (!frame) continue;
      if (!byFrame.has(frame)) byFrame.set(frame, new FlameNode(frame, this));
      byFrame.get(frame).add(stack, view);
    }
    return (this.#children = [...byFrame.values()].sort((left, right) => right.value - left.value));
  }
}

class FlameGraph {
  #view;
  #root;
  #focus;

  constructor() {
    byId("unzoom").addEventListener("click", () => this.resetZoom());
    byId("flame").addEventListener("pointerleave", () => (byId("tooltip").hidden = true));
    addEventListener("resize", () => this.draw());
  }

  show(view) {
    this.#view = view;
    const stacks = view.space.stacks.filter((stack) => stack[view.measure.key] > 0);
    // Processes peak at different moments, so the sum of their figures is not the run's peak.
    const isSum =
      view.measure.key === "atPeak" && stacks.some((stack) => stack.process !== stacks[0].process);
    const name = `${view.space.name}, ${isSum ? "each process at its own peak" : view.measure.title.toLowerCase()}`;
    this.#root = this.#focus = new FlameNode({ name, kind: "group" });
    for (const stack of stacks) this.#root.add(stack, view);
    this.draw();
  }

  resetZoom() {
    this.#zoomTo(this.#root);
  }

  draw() {
    const boxes = document.createDocumentFragment();
    const pixels = byId("flame").clientWidth;
    const ancestors = [];
    for (let node = this.#focus.parent; node; node = node.parent) ancestors.unshift(node);
    for (const node of ancestors) boxes.append(this.#box(node, 0, 1, pixels));
    let deepest = 0;
    const pending = this.#root.value > 0 ? [[this.#focus, 0]] : [];
    for (const [node, left] of pending) {
      boxes.append(this.#box(node, left, node.value / this.#focus.value, pixels));
      deepest = Math.max(deepest, node.depth);
      let next = left;
      for (const child of node.children(this.#view)) {
        const width = child.value / this.#focus.value;
        if (width * pixels < NARROWEST_PIXELS) break;
        pending.push([child, next]);
        next += width;
      }
    }
    byId("flame").replaceChildren(boxes);
    byId("flame").style.height = `${this.#root.value > 0 ? (deepest + 1) * ROW_PIXELS : 0}px`;
    byId("flame-status").textContent = this.#status();
    byId("unzoom").hidden = this.#focus === this.#root;
    byId("tooltip").hidden = true;
  }

  #zoomTo(node) {
    this.#focus = node;
    this.draw();
  }

  #amount(node, value = node.value) {
    return `${figureText(node, this.#view.measure, value)} (${shareText(value / this.#root.value)})`;
  }

  #status() {
    const view = this.#view;
    if (this.#root.value === 0) return `No call site in ${view.space.name} has this figure.`;
    const remark = this.#root.estimated ? " ~ marks an estimate from sampled stacks." : "";
    if (!view.query) return `Click a frame to zoom.${remark}`;
    const matching = this.#root.stacks.filter((stack) => view.matches(stack));
    if (matching.length === 0) return "No frame matches.";
    return `Matching: ${this.#amount(
      this.#root,
      sum(matching, (stack) => stack[view.measure.key]),
    )}.${remark}`;
  }

  #box(node, left, width, pixels) {
    const { frame } = node;
    const classes = [
      frame.kind,
      node.depth < this.#focus.depth ? "above" : "",
      frame.matches ? "match" : "",
    ];
    const figure = ` \u00b7 ${figureText(node, this.#view.measure, node.value)}`;
    const brief = frame.brief ?? frame.name;
    const room = (width * pixels) / CHARACTER_PIXELS - 1;
    const label =
      [frame.name + figure, brief + figure].find((text) => text.length <= room) ?? brief;
    const zoom = () => {
      this.#zoomTo(node);
      byId("flame").children[node.depth].focus({ preventScroll: true });
    };
    const box = button(classes.join(" "), zoom, room < FEWEST_CHARACTERS ? "" : label);
    box.setAttribute("aria-label", frame.name + figure);
    if (room < FEWEST_CHARACTERS) box.tabIndex = -1;
    Object.assign(box.style, {
      left: `${100 * left}%`,
      width: `${100 * width}%`,
      top: `${node.depth * ROW_PIXELS}px`,
    });
    box.addEventListener("pointermove", (event) => this.#showTooltip(node, event));
    return box;
  }

  #showTooltip(node, { clientX, clientY }) {
    const tooltip = byId("tooltip");
    tooltip.replaceChildren(
      element("code", "", node.frame.name),
      element("p", "muted", node.frame.place ?? ""),
      element("strong", "", this.#amount(node)),
    );
    tooltip.hidden = false;
    tooltip.style.left = "0";
    const { width, height } = tooltip.getBoundingClientRect();
    tooltip.style.left = `${Math.max(0, Math.min(clientX + 14, innerWidth - width - 20))}px`;
    tooltip.style.top = `${clientY + height + 24 < innerHeight ? clientY + 18 : clientY - height - 10}px`;
  }
}
