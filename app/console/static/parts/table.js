import { h } from "../dom.js";

const MOST_COLUMNS_ON_A_PHONE = 3;

/** A table that scrolls sideways by itself. On a phone, each row of a wide one becomes a block. */
export function table(name, headers, rows) {
  const cell = (content, index) =>
    index ? h("td", { "data-label": headers[index] }, content) : h("th", { scope: "row" }, content);
  const head = h(
    "tr",
    headers.map((text) => h("th", { scope: "col" }, text)),
  );
  const body = rows.map((row) => h("tr", row.map(cell)));
  return h(
    "div.scroll",
    { role: "region", "aria-label": name, tabindex: 0 },
    h(
      headers.length > MOST_COLUMNS_ON_A_PHONE ? "table.wide" : "table",
      h("thead", head),
      h("tbody", body),
    ),
  );
}
