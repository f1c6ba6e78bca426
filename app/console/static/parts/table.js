import { h } from "../dom.js";

/** A table that scrolls sideways by itself, by keyboard too, where the screen is narrow. */
export function table(name, headers, rows) {
  const line = ([first, ...rest]) =>
    h(
      "tr",
      h("th", { scope: "row" }, first),
      rest.map((cell) => h("td", cell)),
    );
  return h(
    "div.scroll",
    { role: "region", "aria-label": name, tabindex: 0 },
    h(
      "table",
      h(
        "thead",
        h(
          "tr",
          headers.map((text) => h("th", { scope: "col" }, text)),
        ),
      ),
      h("tbody", rows.map(line)),
    ),
  );
}
