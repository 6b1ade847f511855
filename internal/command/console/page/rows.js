// An aggregation's latest rows, as a table and a chart, and its corrections.
import {drawBars, drawLines} from "./charts.js";
import {byId, element, legendItem, show, table} from "./dom.js";
import {clock, count, date, instant, rounded, timeOfDay} from "./format.js";

const rowsInTable = 12;
const keyColours = ["own", "warm", "teal", "violet", "gold", "ink"];
const eventsColumn = {name: "_events", is_number: true};

const cellsOf = row => [...row.cells, String(row.events)];
const alignment = column => column.is_number ? "number" : "text";
const spelt = cell => cell === "" ? '""' : cell ?? "NULL";

// valueOf shows a rounded measure whole on hover.
function valueOf(cell, column) {
  const text = cell && column.is_number && !column.is_key ? rounded(cell) : spelt(cell);
  const value = element("span", cell ? "" : "faint", text);
  if (cell && text !== cell) {
    value.title = cell;
  }
  return value;
}

function windowOf({start, end}) {
  if (end === null) {
    return "global";
  }
  return `${instant(start)} to ${date(start) === date(end) ? timeOfDay(end) : instant(end)}`;
}

const headingOf = columns => [
  element("th", "", "Window"),
  ...columns.map(column => element("th", alignment(column), column.name)),
  element("th", ""),
];

// lineOf shows each value that differs from an earlier version, if there is one, after that one's.
function lineOf(columns, row, was) {
  const earlier = cellsOf(was ?? row);
  const cells = cellsOf(row).map((cell, i) => {
    const change = cell === earlier[i] ? [] : [element("span", "faint", valueOf(earlier[i], columns[i]), " → ")];
    return element("td", alignment(columns[i]), element("span", "", ...change, valueOf(cell, columns[i])));
  });
  const note = row.deleted ? "withdrawn" : row.partial ? "partial" : "";
  return [element("td", "", windowOf(row)), ...cells, element("td", "faint", note)];
}

export function showRows({rows}) {
  const columns = [...rows.columns, eventsColumn];
  show("rows", {columns, latest: rows.latest.slice(0, rowsInTable)}, ({latest}) => {
    if (latest.length === 0) {
      return ["None yet in this run. A stream's rows come as their windows close, or sooner with early."];
    }
    return [table(headingOf(columns), latest.map(row => lineOf(columns, row)))];
  });
  const measures = columns.filter(column => column.is_number && !column.is_key);
  show("measure", measures, () => measures.map(({name}) => new Option(name)));
  chartRows(rows, columns.findIndex(column => column.name === byId("measure").value));
}

function chartRows(rows, column) {
  const pointsOf = some => some.toReversed().map(row => {
    const cell = cellsOf(row)[column];
    return {x: row.end, y: cell ? Number(cell) : null};
  });
  const busiest = busiestKeys(rows);
  const series = busiest.map(({key, ofKey}, i) => ({label: key, colour: keyColours[i], points: pointsOf(ofKey)}));
  const isOneWindow = new Set(rows.latest.map(row => row.end)).size === 1;
  // Where keys seldom come again, as with sessions, these are most of the chart.
  const others = rows.latest.filter(row => !busiest.some(({ofKey}) => ofKey.includes(row)));
  if (others.length > 0 && !isOneWindow) {
    series.push({label: "other keys", colour: "other", points: pointsOf(others), isScattered: true});
  }
  show("keys", series.map(one => one.label), () => series.map(one => legendItem(one.colour, one.label)));
  if (isOneWindow) {
    drawBars("values", series, windowOf(rows.latest[0]));
  } else {
    const isWhole = series.every(one => one.points.every(point => Number.isInteger(point.y ?? 0)));
    drawLines("values", series, {dots: true, isWhole});
  }
}

// busiestKeys returns a few keys with their rows. They are in the order of their names, so that each keeps its colour.
function busiestKeys({columns, latest}) {
  const keyOf = row => row.cells.filter((_, i) => columns[i].is_key).map(spelt).join(", ");
  const keys = [...Map.groupBy(latest, keyOf)].map(([key, ofKey]) => ({
    key: key || "all events", ofKey, events: ofKey.reduce((sum, row) => sum + row.events, 0),
  }));
  keys.sort((a, b) => b.events - a.events);
  return keys.slice(0, keyColours.length).sort((a, b) => a.key.localeCompare(b.key));
}

export function showCorrections({rows, corrections}) {
  const columns = [...rows.columns, eventsColumn];
  show("corrections", {columns, corrections}, () => {
    if (corrections.latest.length === 0) {
      return ["None in this run."];
    }
    const lines = corrections.latest.toReversed().map(({at, row, was}) => [
      element("td", "faint", clock(at)), ...lineOf(columns, row, was),
    ]);
    const all = element("p", "", `${count(corrections.count)} in this run.`);
    return [table([element("th", "", "Corrected"), ...headingOf(columns)], lines), all];
  });
}
