// The page's charts, on Chart.js. Colours are names of the page's own, so they follow light and dark.
import {byId} from "./dom.js";
import {DAY, HOUR, MINUTE, SECOND, clock, compact, count, date, instant} from "./format.js";

const colour = name => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

Chart.defaults.animation = false;
Chart.defaults.maintainAspectRatio = false;
Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
Chart.defaults.plugins.legend.display = false;

// draw makes a canvas's chart, or changes the one that it has.
function draw(id, config) {
  const chart = Chart.getChart(byId(id));
  if (chart?.config.type !== config.type) {
    chart?.destroy();
    new Chart(byId(id), config);
    return;
  }
  chart.data = config.data;
  chart.options = config.options;
  chart.update();
}

function axis(ticks, more) {
  return {
    border: {display: false},
    grid: {color: colour("rule"), tickLength: 4},
    ticks: {color: colour("soft"), maxRotation: 0, autoSkipPadding: 10, ...ticks},
    ...more,
  };
}

// lengthSteps are round lengths of time.
export const lengthSteps = [
  100, 250, 500,
  ...[1, 2, 5, 10, 15, 30].map(n => n * SECOND), ...[1, 2, 5, 10, 15, 30].map(n => n * MINUTE),
  ...[1, 2, 3, 6, 12].map(n => n * HOUR), ...[1, 2, 7, 14, 28, 91, 364, 3640].map(n => n * DAY),
];

// timeAxis has its ticks at round times in UTC.
function timeAxis(times, width) {
  const labelWidth = 85;
  const min = Math.min(...times);
  const max = Math.max(...times, min + SECOND);
  const step = lengthSteps.find(step => step >= SECOND && (max - min) / step <= width / labelWidth) ?? max - min;
  const ticks = [];
  for (let at = Math.ceil(min / step) * step; at <= max; at += step) {
    ticks.push({value: at});
  }
  const label = at => {
    if (step >= DAY || (step >= HOUR && at % DAY === 0)) {
      return date(at);
    }
    return step < MINUTE ? clock(at) : clock(at).slice(0, 5);
  };
  const range = times.length > 0 ? {min, max} : {};
  return axis({callback: label}, {type: "linear", ...range, afterBuildTicks: scale => { scale.ticks = ticks; }});
}

// drawLines takes series of {label, colour, points, isScattered}, with points of {x, y} in the order of time.
// steps, if given, are the distances that ticks may have on the axis of values.
export function drawLines(id, series, {format = compact, fromZero = false, isWhole = false, dots = false, steps = []}) {
  const times = series.flatMap(one => one.points.map(point => point.x));
  const datasets = series.map(one => ({
    label: one.label,
    data: one.points,
    borderColor: colour(one.colour),
    backgroundColor: colour(one.colour),
    borderWidth: 1.5,
    pointRadius: dots || one.points.length === 1 ? 2 : 0,
    showLine: !one.isScattered,
    clip: false,
  }));
  const largest = Math.max(0, ...series.flatMap(one => one.points.map(point => Math.abs(point.y))));
  const valueTicks = {
    callback: value => format(value),
    maxTicksLimit: 5,
    precision: isWhole ? 0 : undefined,
    stepSize: steps.find(step => largest / step <= 3),
  };
  const tooltip = {
    title: ([item]) => instant(item.parsed.x),
    label: item => `${item.dataset.label}: ${format(item.parsed.y)}`,
  };
  draw(id, {
    type: "line",
    data: {datasets},
    options: {
      interaction: {mode: "nearest", intersect: false},
      scales: {x: timeAxis(times, byId(id).parentElement.clientWidth), y: axis(valueTicks, {beginAtZero: fromZero})},
      plugins: {tooltip: {callbacks: tooltip}},
    },
  });
}

// drawBars is drawLines for series that have one point each, at one time.
export function drawBars(id, series, label) {
  const datasets = series.map(one => ({
    label: one.label, data: [one.points[0].y], backgroundColor: colour(one.colour), barPercentage: 0.8,
  }));
  draw(id, {
    type: "bar",
    data: {labels: [label], datasets},
    options: {scales: {x: axis({}), y: axis({callback: compact, maxTicksLimit: 5})}},
  });
}

// dividers draws a dashed line before each of some bars.
const dividers = {
  id: "dividers",
  afterDatasetsDraw({ctx, chartArea, data}, _, {before}) {
    ctx.save();
    ctx.strokeStyle = colour("soft");
    ctx.setLineDash([4, 3]);
    ctx.beginPath();
    for (const bar of before) {
      const x = Math.round(chartArea.left + chartArea.width * bar / data.labels.length) + 0.5;
      ctx.moveTo(x, chartArea.top);
      ctx.lineTo(x, chartArea.bottom);
    }
    ctx.stroke();
    ctx.restore();
  },
};

// drawHistogram takes bars of {label, count, colour}, and divides them where the colour changes.
// Its scale is logarithmic, so that one straggler shows among millions.
export function drawHistogram(id, bars) {
  const decades = Math.ceil(Math.log10(Math.max(10, ...bars.map(bar => bar.count))));
  const powers = Array.from({length: decades + 1}, (_, power) => ({value: 10 ** power}));
  const counts = axis({callback: compact}, {
    type: "logarithmic", min: 0.5, max: 10 ** decades, afterBuildTicks: scale => { scale.ticks = powers; },
  });
  const before = [...bars.keys()].filter(i => i > 0 && bars[i].colour !== bars[i - 1].colour);
  const tooltip = {title: ([item]) => `At most ${item.label} behind`, label: item => count(item.raw ?? 0)};
  draw(id, {
    type: "bar",
    data: {
      labels: bars.map(bar => bar.label),
      datasets: [{data: bars.map(bar => bar.count || null), backgroundColor: bars.map(bar => colour(bar.colour))}],
    },
    options: {
      interaction: {mode: "index", intersect: false},
      scales: {x: axis({autoSkipPadding: 6}, {grid: {display: false}}), y: counts},
      plugins: {dividers: {before}, tooltip: {callbacks: tooltip}},
    },
    plugins: [dividers],
  });
}
