// The choices that make a training request.

import { post, Problem } from "../api.js";
import { h } from "../dom.js";
import { go, links } from "../links.js";
import { reporting } from "../parts/feedback.js";
import { disclosure, field, select } from "../parts/fields.js";
import { keptSettings } from "../parts/kept-settings.js";
import { ALGORITHMS, LABELS } from "../terms.js";
import { thisTermsFile } from "../parts/this-term.js";
import { session } from "../session.js";

const KINDS = [
  ["rows", "A result for each row"],
  ["forecast", "The next periods of a series"],
];

/** Kept so that someone who comes back from a failed training need not choose everything again. */
export const lastSent = { address: null, request: null };

/** `uses` has each usable column's control for its use. `earlier` is a request to start from. */
export function trainingForm({ dataset, models, recipes, uses, earlier }) {
  const named = (...types) =>
    dataset.columns.filter(({ type }) => types.includes(type)).map(({ name }) => name);
  const target = select([["", "Choose…"], ...named("number", "category")], earlier.target, {
    required: true,
  });
  const kind = select(KINDS, earlier.task);
  const name = h("input", {
    required: true,
    maxlength: 64,
    value: earlier.model ?? session.key.models?.[0],
  });
  const passMark = h("input", { type: "number", step: "any", value: earlier.pass_mark });
  // Guessing here could pick a row number, and then one student's rows would not share a fold.
  const idColumn = select(
    [["", "None"], ...named("id", "text", "category", "number")],
    earlier.id_column,
  );
  const timeColumn = select(
    [["", "Find it for me"], ...dataset.columns.map((column) => column.name)],
    earlier.time_column,
  );
  const seriesColumn = select(
    [["", "There is one series"], ...named("category", "id", "text", "number")],
    earlier.series_column,
  );
  const algorithms = (of) =>
    select([["", "Usual"], ...Object.entries(ALGORITHMS[of])], earlier.algorithm);
  const algorithm = { rows: algorithms("rows"), forecast: algorithms("forecast") };
  const recipe = select(
    [["", "None"], ...recipes.map((each) => [each.name, each.title])],
    earlier.recipe,
  );
  const faithful = h("input", { type: "checkbox", checked: earlier.faithful });
  const thisTerm = thisTermsFile(earlier.for_dataset);
  const flagged = h("select");
  const flaggedField = field(LABELS.positive_class, flagged, "Class lists put them first.");
  function offerClasses(chosen) {
    const levels = dataset.columns.find((column) => column.name === target.value)?.levels ?? [];
    const choices = [["", "Find it for me"], ...levels.map((level) => level.value)];
    flagged.replaceChildren(...select(choices, chosen).options);
    flagged.value = levels.some((level) => level.value === chosen) ? chosen : "";
    flaggedField.hidden = !levels.length;
  }
  offerClasses(earlier.positive_class);
  const kept = keptSettings(
    earlier,
    { kind, target, recipe, pass_mark: passMark, algorithm: Object.values(algorithm) },
    kind.value === "forecast" ? ["task", "time_column"] : flagged.value ? ["positive_class"] : [],
  );

  const passMarkField = field(
    `${LABELS.pass_mark} (optional)`,
    passMark,
    "Gives the chance of failing in place of a score.",
  );
  const faithfulField = field("Use the paper’s own settings", faithful);
  const only = {
    rows: [
      h("div", passMarkField, flaggedField, thisTerm.element),
      h("div", field(LABELS.id_column, idColumn), field(LABELS.algorithm, algorithm.rows)),
    ],
    forecast: [
      h("div", field(LABELS.time_column, timeColumn), field(LABELS.series_column, seriesColumn)),
      h("div", field(LABELS.algorithm, algorithm.forecast)),
    ],
  };
  const nameNote = h("small", { role: "status" });
  let isNameOwn = Boolean(name.value);

  function refresh(event) {
    if (event?.target === target) offerClasses();
    isNameOwn ||= event?.target === name;
    if (!isNameOwn) name.value = target.value && freeName(target.value, models);
    const exists = models.some((model) => model.name === name.value.trim());
    nameNote.textContent = exists
      ? "This adds a version. The one in use stays until you change it."
      : "";
    for (const [which, groups] of Object.entries(only))
      groups.forEach((group) => (group.hidden = which !== kind.value));
    passMarkField.hidden = !named("number").includes(target.value);
    for (const [column, use] of uses)
      use.hidden = column === target.value || kind.value === "forecast";
    faithfulField.hidden = !recipe.value;
    kept.refresh();
  }

  function request() {
    const others = (use) =>
      [...uses.keys()].filter(
        (column) => column !== target.value && uses.get(column).value === use,
      );
    const own =
      kind.value === "forecast"
        ? { task: "forecast", time_column: timeColumn.value, series_column: seriesColumn.value }
        : {
            pass_mark: passMarkField.hidden || passMark.value === "" ? "" : passMark.valueAsNumber,
            for_dataset: thisTerm.read(),
            id_column: idColumn.value,
            ...(flagged.value && { positive_class: flagged.value }),
            include: others("include"),
            exclude: others("exclude"),
            subgroups: others("subgroups"),
          };
    const fields = {
      model: name.value.trim(),
      dataset: dataset.id,
      target: target.value,
      algorithm: algorithm[kind.value].value,
      recipe: recipe.value,
      faithful: recipe.value && faithful.checked,
      columns: earlier.columns ?? "",
      ...kept.read(),
      ...own,
    };
    return Object.fromEntries(Object.entries(fields).filter(([, value]) => value.length !== 0));
  }

  const outcome = h("div.outcome");
  const train = reporting(outcome, "Checking…", async () => {
    if (asName(name.value) !== name.value.trim()) {
      throw new Problem({
        detail: `A model’s name can have no spaces or signs. Try ${asName(name.value) || "maths"}.`,
      });
    }
    Object.assign(lastSent, { address: location.hash, request: request() });
    go(links.training((await post("v1/trainings", lastSent.request)).id));
  });
  refresh();
  return h(
    "form.card",
    { onsubmit: train, oninput: refresh },
    h("h2", "What should it predict?"),
    field(LABELS.target, target),
    field("Kind of answer", kind),
    only.rows[0],
    only.forecast[0],
    h("div", field(LABELS.model, name), nameNote),
    disclosure(
      "More options",
      only.rows[1],
      only.forecast[1],
      field("Recipe", recipe),
      faithfulField,
    ),
    kept.element,
    h("div.actions", h("button.primary", "Train")),
    outcome,
  );
}

function asName(text) {
  return text
    .trim()
    .replace(/[^\p{L}\p{M}\p{Nd}_.-]+/gu, "-")
    .replace(/^[.-]+/, "");
}

/** A name that no model has, so that a version is added to one only on purpose. */
function freeName(target, models) {
  const stem = [...asName(target)].slice(0, 30).join("").replace(/-+$/, "") || "model";
  const taken = new Set(models.map((model) => model.name));
  let name = stem;
  for (let count = 2; taken.has(name); count++) name = `${stem}-${count}`;
  return name;
}
