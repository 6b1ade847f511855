export const SECOND = 1000, MINUTE = 60 * SECOND, HOUR = 60 * MINUTE, DAY = 24 * HOUR;

export const count = n => n.toLocaleString("en");

export const rate = n => n.toLocaleString("en", {maximumFractionDigits: n < 10 ? 1 : 0});

// compact is for an axis. It keeps enough digits to tell close values apart.
export const compact = n => n.toLocaleString("en", {notation: "compact", maximumSignificantDigits: 6});

// rounded shortens a number's text that has a long fraction, such as 24.990000000000002. Any other text stays.
export function rounded(text) {
  const [, whole] = text.match(/^-?(\d+)\.\d{7,}(e[-+]\d+)?$/) ?? [];
  return whole ? String(Number(Number(text).toPrecision(Math.max(6, whole.length + 2)))) : text;
}

export function bytes(n) {
  const units = ["B", "kB", "MB", "GB", "TB"];
  const power = Math.min(Math.floor(Math.log10(Math.max(n, 1)) / 3), units.length - 1);
  return `${Number((n / 1000 ** power).toPrecision(4))} ${units[power]}`;
}

const lengthUnits = [["d", DAY], ["h", HOUR], ["m", MINUTE], ["s", SECOND]];

// length writes milliseconds in the largest unit that fits, as in "1.5s".
export function length(millis, digits = 3) {
  const [unit, size] = lengthUnits.find(([, size]) => Math.abs(millis) >= size) ?? [millis === 0 ? "s" : "ms", 1];
  return `${Number((millis / size).toPrecision(digits))}${unit}`;
}

// instant writes a time in UTC, as "2026-03-02 10:00:05", with milliseconds if it has any.
export const instant = millis => new Date(millis).toISOString().replace("T", " ").replace(/(\.000)?Z$/, "");

export const date = millis => instant(millis).split(" ")[0];

export const timeOfDay = millis => instant(millis).split(" ")[1];

export const clock = millis => timeOfDay(millis).slice(0, 8);
