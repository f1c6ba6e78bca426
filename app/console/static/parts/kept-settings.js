// An earlier version's settings that the training form has no controls of its own for.

import { h } from "../dom.js";
import { field } from "./fields.js";

const QUESTION = ["kind", "target", "pass_mark"];
// Each setting holds only while these choices stay as they were.
const DEPENDS_ON = {
  params: ["kind", "algorithm", "recipe"],
  validation: ["kind"],
  effort: ["kind"],
  seed: ["kind"],
  season_length: ["kind"],
  time_column: ["kind"],
  known_columns: ["kind"],
  task: QUESTION,
  threshold: QUESTION,
  positive_class: QUESTION,
  target_range: QUESTION,
};

/**
 * `choices` has the form's controls by name, still set as the request `earlier` had them.
 * `shown` names the settings whose earlier value does have a control.
 */
export function keptSettings(earlier, choices, shown) {
  const valuesFor = (name) =>
    JSON.stringify(DEPENDS_ON[name].flatMap((each) => choices[each]).map(({ value }) => value));
  const settings = Object.keys(DEPENDS_ON)
    .filter((name) => (earlier[name] ?? null) !== null && !shown.includes(name))
    .map((name) => {
      const tick = h("input", { type: "checkbox", checked: true });
      const row = field(`Keep ${name}: ${JSON.stringify(earlier[name], null, 1)}`, tick);
      return { name, tick, row, before: valuesFor(name) };
    });
  const element = h(
    "div.kept",
    h("h3", "Also set for the earlier version"),
    settings.map(({ row }) => row),
  );

  function refresh() {
    for (const { name, row, before } of settings) row.hidden = valuesFor(name) !== before;
    element.hidden = settings.every(({ row }) => row.hidden);
  }

  function read() {
    const kept = settings.filter(({ row, tick }) => tick.checked && !row.hidden);
    return Object.fromEntries(kept.map(({ name }) => [name, earlier[name]]));
  }

  return { element, refresh, read };
}
