import { h } from "../dom.js";

export function verdictBadge({ verdict, verdict_text: text }) {
  return h(verdict === "better_than_baseline" ? "span.badge.good" : "span.badge.doubtful", text);
}
