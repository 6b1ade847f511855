// The page draws the latest snapshot that the job has sent. See snapshot.go for what that holds.
import {byId, element, show} from "./dom.js";
import {clock, date, instant} from "./format.js";
import {showLateness} from "./lateness.js";
import {showLedger, showOverview, showTrends} from "./progress.js";
import {showRejects} from "./rejects.js";
import {showCorrections, showRows} from "./rows.js";

const stateLabels = {
  starting: "Starting",
  reading: "Reading",
  healthy: "Healthy",
  warned: "Running, with warnings",
  troubled: "Needs attention",
  stopped: "Stopped",
  finished: "Finished",
  failed: "Failed",
  silent: "Not answering",
};
const endedStates = ["stopped", "finished", "failed"];

// latest is the last snapshot that came. drawn is the one on the page, which is older during a pause.
let latest, drawn;
let isPaused = false;
let chosenName;

function showHealth() {
  const {state, findings} = latest.health;
  document.title = `${latest.name}: ${stateLabels[state]}`;
  byId("state").className = state;
  show("state", state, () => [stateLabels[state]]);
  show("findings", findings, () => findings.map(finding => element("li", "", finding)));
}

function showWarnings({warnings, now}) {
  const timeOf = at => date(at) === date(now) ? clock(at) : `${date(at)} ${clock(at)}`;
  const lineOf = ({time, text}) => element("div", "", element("span", "faint", time), " ", text);
  byId("warnings").hidden = warnings.length === 0;
  show("warnings", warnings.map(({at, text}) => ({time: timeOf(at), text})),
    lines => [element("h2", "", "Warnings"), ...lines.map(lineOf)]);
}

function showChoices(chosen) {
  const names = drawn.aggregations.map(one => one.name);
  byId("aggregations").hidden = names.length === 1;
  show("aggregations", names, () => names.map(name => {
    const button = element("button", "", name);
    button.addEventListener("click", () => {
      chosenName = name;
      drawPage();
    });
    return button;
  }));
  for (const button of byId("aggregations").children) {
    button.ariaPressed = button.textContent === chosen.name;
  }
}

function drawPage() {
  if (!drawn || document.hidden) {
    return;
  }
  const chosen = drawn.aggregations.find(one => one.name === chosenName) ?? drawn.aggregations[0];
  const started = instant(drawn.started).slice(0, 19);
  document.querySelector("main").hidden = false;
  for (const section of document.querySelectorAll(".for-streams")) {
    section.hidden = !drawn.is_stream;
  }
  show("name", drawn.name, name => [name]);
  show("about", `Reads ${drawn.input}. Counts are from ${started} to ${clock(drawn.now)} UTC.`, text => [text]);
  show("window", `${chosen.name}: ${chosen.window}`, text => [text]);
  show("outputs", `Writes to ${chosen.outputs}.`, text => [text]);
  showWarnings(drawn);
  showOverview(drawn);
  showChoices(chosen);
  showLedger(chosen, drawn.is_stream);
  showRows(chosen);
  showRejects(drawn.rejects);
  if (drawn.is_stream) {
    showTrends(chosen[byId("span").value]);
    showLateness(chosen.lateness);
    showCorrections(chosen);
  }
}

function takeSnapshot(event) {
  latest = JSON.parse(event.data);
  showHealth();
  if (!isPaused) {
    drawn = latest;
    drawPage();
  }
}

function noteSilence() {
  if (latest && !endedStates.includes(latest.health.state)) {
    const finding = `Nothing has come since ${clock(latest.now)} UTC. The job was killed, or cannot be reached.`;
    latest.health = {state: "silent", findings: [finding]};
    showHealth();
  }
}

// listen starts afresh whenever snapshots stop coming, since a process that hangs or a dead tunnel gives no error.
function listen() {
  const patience = 10_000, retryAfter = 2000;
  const snapshots = new EventSource("snapshots");
  const giveUp = () => {
    clearTimeout(watchdog);
    snapshots.close();
    noteSilence();
    setTimeout(listen, retryAfter);
  };
  let watchdog = setTimeout(giveUp, patience);
  snapshots.addEventListener("error", giveUp);
  snapshots.addEventListener("message", event => {
    clearTimeout(watchdog);
    watchdog = setTimeout(giveUp, patience);
    takeSnapshot(event);
  });
}

byId("pause").addEventListener("click", () => {
  isPaused = !isPaused;
  byId("pause").ariaPressed = isPaused;
  drawn = isPaused ? drawn : latest;
  drawPage();
});
byId("span").addEventListener("change", drawPage);
byId("measure").addEventListener("change", drawPage);
document.addEventListener("visibilitychange", drawPage);
addEventListener("resize", drawPage);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawPage);
listen();
