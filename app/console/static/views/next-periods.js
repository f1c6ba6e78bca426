// The forecast of a stored version.

import { path, post } from "../api.js";
import { h } from "../dom.js";
import { reporting } from "../parts/feedback.js";
import { field } from "../parts/fields.js";
import { FORECAST_PLOT, forecastTable, horizonField } from "../parts/forecast-table.js";
import { versionPlot } from "../parts/plots.js";

export function nextPeriodsTab(version) {
  const horizon = horizonField();
  // A version lists only its first series, so any other can be typed.
  const series = h("input", {
    list: "series",
    value: String(version.series[0]?.id ?? ""),
    required: true,
  });
  const listed = h(
    "datalist",
    { id: "series" },
    version.series.map(({ id }) => h("option", { value: id })),
  );
  const outcome = h("div.halves");
  const forecast = reporting(outcome, "Forecasting…", async () => {
    const body = { horizon: horizon.input.valueAsNumber, series: [series.value] };
    const answer = await post(path`v1/models/${version.model}/forecast`, body, {
      version: version.version,
    });
    return [
      // Only a key that may read the past values gets their fit, and the plot of them.
      answer.forecasts[0].fitted.length > 0 &&
        versionPlot(version, FORECAST_PLOT, { horizon: body.horizon, series: series.value }),
      h("section.card", forecastTable(answer.forecasts[0])),
    ];
  });
  if (series.value) forecast();
  const fields = h(
    "div.fields",
    (version.series_count > 1 || !series.value) && [field("Series", series), listed],
    horizon.element,
  );
  return h(
    "div.stack",
    h("form.card", { onsubmit: forecast }, fields, h("button.primary", "Forecast")),
    outcome,
  );
}
