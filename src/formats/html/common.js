// Text from the report reaches the document only as text nodes, through element() and replaceChildren().

const byId = (id) => document.getElementById(id);

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function button(className, onClick, ...children) {
  const made = element("button", className, ...children);
  made.type = "button";
  made.addEventListener("click", onClick);
  return made;
}

function bar(share) {
  const filled = element("span");
  filled.style.width = `${100 * Math.min(share, 1)}%`;
  return element("span", "bar", filled);
}

// These three write figures as the text report does.
function sizeText(bytes) {
  if (bytes < 1024) return `${Math.round(bytes)} B`;
  let value = bytes / 1024;
  const units = ["KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
  for (; Math.round(value) >= 1024 && units.length > 1; units.shift()) value /= 1024;
  return `${value.toFixed(value < 9.995 ? 2 : value < 99.95 ? 1 : 0)} ${units[0]}`;
}

const countText = (count) => count.toLocaleString("en-US");

function shareText(share) {
  if (!(share > 0)) return "0%";
  return share < 0.005 ? "<1%" : `${Math.round(100 * Math.min(share, 1))}%`;
}

const changeText = (bytes) => (bytes < 0 ? "-" : bytes > 0 ? "+" : "") + sizeText(Math.abs(bytes));

// A figure of a row, stack or node, marked if it was scaled up from samples.
const figureText = (owner, measure, value = owner[measure.key]) =>
  (owner.estimated && value !== 0 ? "~" : "") + measure.text(value);

const sum = (items, valueOf) => items.reduce((total, item) => total + valueOf(item), 0);
