// Every text reaches the page through element, as a text node. Nothing is ever parsed as HTML.

export const byId = id => document.getElementById(id);

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

const shown = new Map();

// show builds an element's children anew only if their data has changed, so that a selection or a focus stays.
export function show(id, data, build) {
  const encoded = JSON.stringify(data);
  if (shown.get(id) !== encoded) {
    shown.set(id, encoded);
    byId(id).replaceChildren(...build(data));
  }
}

// table takes the cells of its heading, and of each row. On a narrow screen each cell shows its own label.
export function table(heading, rows) {
  for (const cells of rows) {
    cells.forEach((cell, i) => { cell.dataset.label = heading[i].textContent; });
  }
  const line = cells => element("tr", "", ...cells);
  return element("table", "", element("thead", "", line(heading)), element("tbody", "", ...rows.map(line)));
}

// painted returns a box in one of the page's colours, such as "own".
export function painted(className, colour) {
  const box = element("span", className);
  box.style.background = `var(--${colour})`;
  return box;
}

export const legendItem = (colour, text) => element("span", "", painted("swatch", colour), text);
