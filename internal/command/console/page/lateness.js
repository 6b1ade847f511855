// How late an aggregation's messages come, against its wait and late.
import {drawHistogram} from "./charts.js";
import {element, legendItem, show} from "./dom.js";
import {length} from "./format.js";

function adviceOf({verb, setting, why}) {
  return element("div", "", `${verb} `, element("code", "", setting), element("p", "", why));
}

export function showLateness({steps, wait, wait_follows, late, advice, note}) {
  const zones = [
    {until: wait, colour: "own", label: `Within wait (${length(wait)}${wait_follows ? " or more" : ""})`},
    {until: wait + late, colour: "warm", label: `Within late (${length(late)} more)`},
    {until: Infinity, colour: "bad", label: "May be rejected"},
  ].filter(zone => zone.colour !== "warm" || late > 0);
  // The first step has the messages that were not behind at all.
  const zoneOf = (step, i) => i === 0 ? zones[0] : zones.find(zone => step.up_to <= zone.until);
  drawHistogram("lateness", steps.map((step, i) => ({
    label: length(step.up_to), count: step.messages, colour: zoneOf(step, i).colour,
  })));
  show("zones", zones, () => zones.map(zone => legendItem(zone.colour, zone.label)));
  show("advice", {advice, note}, () => [...advice.map(adviceOf), element("p", "", note)]);
}
