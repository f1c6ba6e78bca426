// Small bars that stand beside a figure. The figure says the same, so screen readers skip them.

import { h } from "../dom.js";

export function shareBar(share) {
  return bar("span.bar", 0, share);
}

/** Grows from the middle: to the right for a share above 0, and to the left for one below. */
export function signedBar(share) {
  return bar(
    share < 0 ? "span.bar.split.down" : "span.bar.split",
    (1 + Math.min(share, 0)) / 2,
    Math.abs(share) / 2,
  );
}

function bar(selector, start, length) {
  const style = { marginLeft: `${100 * start}%`, width: `${100 * length}%` };
  return h(selector, { "aria-hidden": "true" }, h("span", { style }));
}
