// The job's rejects, by reason.
import {element, show} from "./dom.js";
import {clock, count} from "./format.js";

function sampleOf({origin, payload, is_base64}) {
  return element("pre", "", element("span", "faint", origin, is_base64 ? ", in base64: " : ": "), payload);
}

function groupOf(group) {
  const rejectedBy = group.aggregations.length > 0 ? ` for ${group.aggregations.join(", ")}` : "";
  return element("div", "group",
    element("b", group.cause, `${count(group.count)} ${group.cause}`),
    element("span", "faint", `${rejectedBy}; the last at ${clock(group.last_at)}`),
    element("div", "", group.samples.at(-1).reason),
    ...group.samples.toReversed().map(sampleOf),
  );
}

export function showRejects(rejects) {
  show("rejects", rejects, ({place, groups, others}) => {
    if (groups.length === 0) {
      return ["None in this run."];
    }
    const parts = [element("p", "", `All are kept in ${place}.`), ...groups.map(groupOf)];
    if (others > 0) {
      parts.push(element("div", "group", `${count(others)} more, for other reasons.`));
    }
    return parts;
  });
}
