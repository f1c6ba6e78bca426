import { h } from "../dom.js";

const STEPS = ["Add a file", "Choose what to predict", "Train"];

export function steps(current) {
  const step = (text, index) => h("li", { "aria-current": index === current && "step" }, text);
  return h("ol.steps", { "aria-label": "Steps" }, STEPS.map(step));
}
