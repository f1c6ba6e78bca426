// Reads a series as people paste or type it: values alone, or each with its period before it.

import { Problem } from "../api.js";

const NUMBER = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;
// Only where the comma can mean one thing. 1,234 is a thousand times more in London than in Paris.
const THOUSANDS = /^[-+]?\d{1,3}((,\d{3})+\.\d+|(,\d{3}){2,})$/;
const DECIMAL_COMMA = /^[-+]?\d+,(\d{1,2}|\d{4,})$/;
const SHORT_START = /^[-+]?\d{1,3},/;

/** `{values, periods}`, without periods if there are none. Throws a Problem that names the place. */
export function readSeries(text) {
  const lines = text
    .normalize("NFKC")
    .replaceAll("−", "-")
    .replace(/^\s*\n|\s+$/g, "")
    .split(/\r?\n/);
  const { entries, unit } = arrange(lines);
  // A heading has no digits.
  const start = entries.length > 1 && /^\D+$/.test(entries[0].join("")) ? 1 : 0;
  const width = Math.max(...entries.slice(start).map((cells) => cells.length));
  const series = { values: [], periods: width > 1 ? [] : undefined };
  entries.slice(start).forEach((cells, index) => {
    const refuse = (why) => {
      throw new Problem({ detail: `${unit} ${start + index + 1} ${why}` });
    };
    if (cells.length > 2) refuse("has more than two columns. Paste only the period and the value.");
    if (cells.length < width || cells.includes(""))
      refuse("lacks a period or a value. A series can have no gaps.");
    series.values.push(
      readNumber(cells.at(-1), refuse, { mayBePair: width === 1 && unit === "Line" }),
    );
    series.periods?.push(cells[0]);
  });
  return series;
}

/** Each entry is [value] or [period, value], however the text was laid out. */
function arrange(lines) {
  const rows = lines.map((line) => line.split("\t").map((cell) => cell.trim()));
  if (rows.length === 2 && rows[0].length > 2) {
    return {
      unit: "Column",
      entries: rows[0].map((period, index) => [period, rows[1][index] ?? ""]),
    };
  }
  if (rows.length > 1) return { unit: "Line", entries: lines.map(splitLine) };
  const cells = rows[0].length > 1 ? rows[0] : lines[0].trim().split(/\s*[;、]\s*|,?\s+/);
  return {
    unit: "Value",
    entries: (cells.length > 1 ? cells : cells[0].split(",")).map((cell) => [cell]),
  };
}

function splitLine(line) {
  if (/[\t;]/.test(line)) return line.split(/[\t;]/).map((cell) => cell.trim());
  const words = line.trim().replace(/,$/, "").split(/,?\s+/);
  const last = words.pop();
  // In 2024,412 the comma parts a period from a value. In 1,412 it may not.
  if (last.includes(",") && !SHORT_START.test(last)) return [...words, last].join(" ").split(",");
  if (words.length > 1 && words.every((word) => NUMBER.test(word))) return [...words, last];
  return words.length ? [words.join(" "), last] : [last];
}

/** With `mayBePair`, 3,75 could also be period 3 with the value 75. */
function readNumber(cell, refuse, { mayBePair }) {
  let plain = cell.replace(/%$/, "");
  if (THOUSANDS.test(plain) && !mayBePair) plain = plain.replaceAll(",", "");
  else if (DECIMAL_COMMA.test(plain) && !mayBePair) plain = plain.replace(",", ".");
  if (NUMBER.test(plain) && Number.isFinite(Number(plain))) return Number(plain);
  if (NUMBER.test(plain.replaceAll(",", "")) && plain.includes(",")) {
    refuse(`has “${cell}”, where the comma could mean several things. Write numbers like 1234.5.`);
  }
  return refuse(`has “${cell}”, which is not a number.`);
}
