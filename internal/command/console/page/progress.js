// What has become of the events: the overview, an aggregation's ledger, and its counts over time.
import {drawLines, lengthSteps} from "./charts.js";
import {byId, element, legendItem, painted, show, table} from "./dom.js";
import {bytes, count, length, rate} from "./format.js";

const outcomes = [
  {name: "counted", colour: "own"},
  {name: "filtered", colour: "other"},
  {name: "duplicate", colour: "violet"},
  {name: "late", colour: "warm"},
  {name: "malformed", colour: "bad"},
  {name: "no_window", label: "in no window", colour: "teal"},
];

// figuresOf returns pairs of a label and a value.
function figuresOf({read, ledger, latest, corrections}, isStream) {
  const rejected = ["Rejected", count(ledger.late + ledger.malformed + ledger.refused)];
  const rows = ["Rows", count(ledger.rows)];
  if (!isStream) {
    return [["Events read", count(read)], rows, rejected];
  }
  return [
    ["Events a second", rate(latest.events)],
    ["Watermark lag", latest.lag === null ? "not set" : length(latest.lag, 2)],
    ["Open windows", count(latest.open)],
    rows,
    ["Corrections", count(corrections.count)],
    rejected,
  ];
}

export function showOverview({aggregations, is_stream}) {
  byId("overview").hidden = aggregations.length === 1;
  const lines = aggregations.map(one => ({name: one.name, window: one.window, figures: figuresOf(one, is_stream)}));
  show("overview", lines, () => {
    const labels = lines[0].figures.map(([label]) => element("th", "number", label));
    const cells = line => [
      element("th", "wraps", line.name),
      element("td", "faint wraps", line.window),
      ...line.figures.map(([, value]) => element("td", "number", value)),
    ];
    return [table([element("th", "", "Aggregation"), element("th", "", "Window"), ...labels], lines.map(cells))];
  });
}

export function showLedger(aggregation, isStream) {
  const {ledger, read} = aggregation;
  const figure = ([label, value]) => element("div", "", element("dt", "", label), element("dd", "", value));
  show("figures", figuresOf(aggregation, isStream), figures => figures.map(figure));
  show("ledger-bar", ledger, () => outcomes.filter(({name}) => ledger[name] > 0).map(({name, colour}) => {
    const part = painted("", colour);
    part.style.flexGrow = ledger[name];
    return part;
  }));
  show("ledger", ledger, () => {
    const itemOf = ({name, label, colour}) => legendItem(colour, `${count(ledger[name])} ${label ?? name}`);
    const items = [element("b", "", `${count(read)} read`), ...outcomes.map(itemOf)];
    if (ledger.unmatched > 0) {
      items.push(element("span", "", `${count(ledger.unmatched)} had no match in a lookup`));
    }
    if (ledger.refused > 0) {
      items.push(element("span", "refused", `${count(ledger.refused)} rows refused by an output`));
    }
    return items;
  });
}

export function showTrends(points) {
  const series = (label, field, colour = "own") => ({label, colour, points: points.map(p => ({x: p.at, y: p[field]}))});
  const counts = {fromZero: true, isWhole: true};
  drawLines("rate", [series("Events", "events"), series("Rejects", "rejects", "warm")], {fromZero: true});
  drawLines("lag", [series("Lag", "lag")], {...counts, format: length, steps: lengthSteps});
  drawLines("open", [series("Open", "open")], counts);
  const disk = [series("State", "state_bytes"), series("Log", "log_bytes", "teal")];
  drawLines("state-bytes", disk, {...counts, format: bytes});
}
