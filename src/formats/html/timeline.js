// Memory over time against the nearest limit, drawn by Chart.js.

const SERIES = { heap: "Heap", mapped: "Mapped", device: "CUDA devices", resident: "Resident" };
const ALARMS = { warning: "warning", kill: "fault" };
const LIMIT_COUNTS = {
  cgroup: "everything in the cgroup",
  throttle: "everything in the cgroup",
  ram: "every process on the machine",
  address_space: "one process's address space, libraries and reservations included",
  data: "one process's writable private memory, touched or not",
  device: "one device",
};

const themeColor = (name) =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

function timeText(seconds, span) {
  const [unit, size] =
    span >= 36000 ? ["h", 3600] : span >= 600 ? ["min", 60] : span >= 1 ? ["s", 1] : ["ms", 0.001];
  return `${Number((seconds / size).toFixed(2))} ${unit}`;
}

function dataset(label, colorName, data, style) {
  const color = themeColor(colorName);
  return {
    label,
    data,
    borderColor: color,
    backgroundColor: `${color}1c`,
    borderWidth: 2,
    pointRadius: 0,
    ...style,
  };
}

// Chart.js would put ticks at round decimal numbers, which are odd sizes.
function binaryTicks(axis) {
  const step = 2 ** Math.ceil(Math.log2(Math.max(axis.max, 8) / 6));
  axis.ticks = Array.from({ length: Math.floor(axis.max / step) + 1 }, (_, index) => ({
    value: index * step,
  }));
}

// Draws the limit as a rule, and each alarm as a line at its moment.
function rules(limit, alarms) {
  return {
    id: "rules",
    afterDatasetsDraw({ ctx, chartArea: area, scales }) {
      const draw = (colorName, from, to, label, labelAt, align) => {
        ctx.save();
        ctx.strokeStyle = ctx.fillStyle = themeColor(colorName);
        ctx.setLineDash([5, 4]);
        ctx.beginPath();
        ctx.moveTo(...from);
        ctx.lineTo(...to);
        ctx.stroke();
        ctx.textAlign = align;
        ctx.fillText(label, ...labelAt);
        ctx.restore();
      };
      if (limit) {
        const y = scales.y.getPixelForValue(limit.bytes);
        draw(
          "fault",
          [area.left, y],
          [area.right, y],
          `${limit.name}: ${sizeText(limit.bytes)}`,
          [area.left + 6, y + 15],
          "left",
        );
      }
      for (const { kind, seconds } of alarms) {
        const x = scales.x.getPixelForValue(seconds);
        const y = area.bottom - (kind === "kill" ? 42 : 26);
        draw(
          ALARMS[kind],
          [x, area.top],
          [x, area.bottom],
          kind,
          ...(x < area.left + 60 ? [[x + 5, y], "left"] : [[x - 5, y], "right"]),
        );
      }
    },
  };
}

function timelineCaption({ limit }, drawsLimit) {
  const sentences = [
    "Summed over the run's processes. A spike between two looks shows only in the peaks above.",
  ];
  if (limit && !drawsLimit)
    sentences.push(`The nearest limit, ${sizeText(limit.bytes)}, is far above the chart.`);
  if (drawsLimit && LIMIT_COUNTS[limit.kind]) {
    sentences.push(
      `The limit counts ${LIMIT_COUNTS[limit.kind]}, which came to ${sizeText(limit.used)}.`,
    );
  }
  return sentences.join(" ");
}

// Called again when the theme changes.
function showTimeline(report) {
  const { points } = report.timeline;
  if (points.length < 2) {
    byId("chart").hidden = true;
    byId("chart-caption").textContent = "The run was too short to be looked at twice.";
    return;
  }
  const alarms = report.timeline.alarms.filter((alarm) => ALARMS[alarm.kind]);
  const highestOf = (items, key) =>
    items.reduce((highest, item) => Math.max(highest, item[key]), 0);
  const span = Math.max(highestOf(points, "seconds"), highestOf(alarms, "seconds"));
  const keys = Object.keys(SERIES).filter((key) => highestOf(points, key) > 0);
  const highest = Math.max(...keys.map((key) => highestOf(points, key)));
  // A limit far above the run would flatten it.
  const limit = report.limit?.bytes <= 5 * highest ? report.limit : null;
  byId("chart-caption").textContent = timelineCaption(report, limit !== null);

  const datasets = keys.map((key) =>
    dataset(
      SERIES[key],
      key,
      points.map((point) => ({ x: point.seconds, y: point[key] })),
      { fill: key !== "resident" },
    ),
  );
  const canvas = byId("chart").firstElementChild;
  const grid = { color: themeColor("line") };
  Chart.getChart(canvas)?.destroy();
  Chart.defaults.color = themeColor("muted");
  Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
  new Chart(canvas, {
    type: "line",
    data: { datasets },
    plugins: [rules(limit, alarms)],
    options: {
      animation: false,
      maintainAspectRatio: false,
      interaction: { mode: "index", intersect: false },
      scales: {
        x: {
          type: "linear",
          min: 0,
          max: span,
          grid: { display: false },
          ticks: {
            includeBounds: false,
            maxRotation: 0,
            callback: (seconds) => timeText(seconds, span),
          },
        },
        y: {
          min: 0,
          max: 1.06 * Math.max(highest, limit?.bytes ?? 0),
          grid,
          afterBuildTicks: binaryTicks,
          ticks: { callback: sizeText },
        },
      },
      plugins: {
        legend: { align: "end", labels: { boxWidth: 12, boxHeight: 8 } },
        tooltip: {
          callbacks: {
            title: ([item]) => timeText(item.parsed.x, span),
            label: (item) => `${item.dataset.label}: ${sizeText(item.parsed.y)}`,
          },
        },
      },
    },
  });
}
