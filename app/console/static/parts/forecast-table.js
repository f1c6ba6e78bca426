import { h } from "../dom.js";
import { estimate } from "../format.js";
import { cautions } from "./feedback.js";
import { field } from "./fields.js";
import { table } from "./table.js";

export const FORECAST_PLOT = {
  name: "forecast",
  title: "Where it is heading",
  caption:
    "The dotted line is the model’s fit to the past. The real values should fall in the band 9 times in 10.",
};

export function horizonField() {
  const input = h("input", { type: "number", min: 1, max: 100, value: 3, required: true });
  return { input, element: field("Periods ahead", input) };
}

/** One series' forecast from the API, with its warnings. */
export function forecastTable({ values, low, high, periods, warnings }) {
  const rows = values.map((value, step) => {
    const written = estimate(value, { low: low[step], high: high[step] });
    return [periods?.[step] ?? `${step + 1} ahead`, h("strong", written.value), written.range];
  });
  return [
    cautions(warnings),
    table("Forecast values", ["Period", "Forecast", "9 times in 10"], rows),
  ];
}
