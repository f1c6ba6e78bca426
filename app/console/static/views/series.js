// A pasted series and its forecast. Nothing is stored.

import { call, post } from "../api.js";
import { h } from "../dom.js";
import { counted, number } from "../format.js";
import { emptyState, reporting } from "../parts/feedback.js";
import { field, select } from "../parts/fields.js";
import { FORECAST_PLOT, forecastTable, horizonField } from "../parts/forecast-table.js";
import { plotFigure } from "../parts/plots.js";
import { ALGORITHMS } from "../terms.js";

const MADE_UP = "2020-2021\t412\n2021-2022\t431\n2022-2023\t446\n2023-2024\t470\n2024-2025\t481";

export function seriesView() {
  const text = h("textarea", { rows: 9, required: true, spellcheck: "false" });
  const horizon = horizonField();
  const algorithm = select(Object.entries(ALGORITHMS.forecast));
  const outcome = h(
    "div.stack",
    emptyState(
      "The forecast appears here",
      h("p", "It comes with the range that the real values should fall in."),
    ),
  );
  const forecast = reporting(outcome, "Forecasting…", async () => {
    const series = await post("v1/series/from-text", { text: text.value });
    const body = {
      series: [series],
      horizon: horizon.input.valueAsNumber,
      algorithm: algorithm.value,
    };
    const answer = await post("v1/forecasts", body);
    const { values } = series;
    return [
      plotFigure(FORECAST_PLOT, "forecast", () =>
        call("POST", "v1/forecasts/plot", { body, asBlob: true }),
      ),
      h(
        "section.card",
        forecastTable(answer.forecasts[0]),
        h(
          "small",
          `From ${counted(values.length, "value")}, which start with ${number(values[0], 9)} and end with ${number(values.at(-1), 9)}.`,
        ),
      ),
    ];
  });
  const tryMadeUp = () => {
    text.value = MADE_UP;
    forecast();
  };
  return [
    h("h1", "Quick forecast"),
    h(
      "p.lead",
      "Enrolment, attendance, average marks: paste a series and see where it is heading. Nothing is stored.",
    ),
    h(
      "div.halves",
      h(
        "form.card",
        { onsubmit: forecast },
        field(
          "Past values",
          text,
          "One on each line, oldest first. A year, month or term may stand before each.",
        ),
        h("div.fields", horizon.element, field("Method", algorithm)),
        h(
          "div.actions",
          h("button.primary", "Forecast"),
          h("button.plain", { type: "button", onclick: tryMadeUp }, "Try made-up figures"),
        ),
      ),
      outcome,
    ),
  ];
}
