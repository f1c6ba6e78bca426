// An uploaded file: how it was read, its columns, and the form that trains on it.

import { call, get, getAll, path, uploadDataset, versionPath } from "../api.js";
import { h } from "../dom.js";
import { counted, number } from "../format.js";
import { later, notes, reporting } from "../parts/feedback.js";
import { disclosure, select } from "../parts/fields.js";
import { LABELS } from "../terms.js";
import { readOptions } from "../parts/read-options.js";
import { steps } from "../parts/steps.js";
import { table } from "../parts/table.js";
import { lastSent, trainingForm } from "./training-form.js";
import { latestUpload, openUpload } from "./upload.js";

const TYPES = {
  number: "Number",
  category: "Category",
  date: "Date",
  id: "Id",
  text: "Name or text",
  empty: "Empty",
};
const USES = [
  ["include", LABELS.include],
  ["exclude", LABELS.exclude],
  ["subgroups", LABELS.subgroups],
];
const LEVELS_SHOWN = 4;

/** `query.model` and `query.version` name a version to start from, and `query.term` a dataset. */
export async function datasetView([id], query) {
  const [uploaded, models, recipes] = await Promise.all([
    get(path`v1/datasets/${id}`),
    getAll("v1/models"),
    // A faulty recipe file is reported beside the examples. It need not stop other trainings.
    getAll("v1/recipes").catch(() => []),
  ]);
  const earlier = await earlierChoices(uploaded, query);
  const renames = new Map(Object.entries(earlier.columns ?? {}));
  const dataset = {
    ...uploaded,
    columns: uploaded.columns.map((each) => ({ ...each, name: renames.get(each.name) ?? each.name })),
  };
  const uses = new Map(
    dataset.columns.filter(isUsable).map((column) => [column.name, useControl(column, earlier)]),
  );
  const rows = dataset.columns.map((column) => [
    column.name,
    TYPES[column.type],
    describeValues(column),
    number(column.missing),
    uses.get(column.name) ?? h("span.quiet", "Not used to predict"),
  ]);
  return [
    steps(1),
    h("h1", dataset.name),
    h(
      "p.lead",
      `${counted(dataset.row_count, "row")} and ${counted(dataset.columns.length, "column")}.`,
    ),
    h(
      "div.beside",
      h(
        "div.stack",
        h(
          "section.card",
          h("h2", "What was left out or assumed"),
          dataset.notices.length
            ? notes(dataset.notices)
            : h("p.quiet", "Nothing. Every row and cell was read as it stands."),
          latestUpload.id === id &&
            disclosure(
              "Read it differently",
              later("Loading…", () => rereading(uploaded, query)),
            ),
        ),
        h(
          "section.card",
          h("h2", "Columns"),
          table("Columns", ["Column", "Kind", "Values", "Blanks", "Use"], rows),
          h(
            "small",
            "A column is not safe if it gives the result away, or says who someone is. ",
            `“${LABELS.subgroups}” keeps a column out of the model, and reports the errors for each of its groups.`,
          ),
        ),
      ),
      trainingForm({ dataset, models, recipes, uses, earlier }),
    ),
  ];
}

/** What was last sent from this page, or else the request of the version to start from. */
async function earlierChoices({ id, columns }, query) {
  if (lastSent.address === location.hash) return lastSent.request;
  if (!query.version) return {};
  const { request, target, task } = await get(versionPath(query));
  // With a new file of past results, what was this term's file is likely to be out of date.
  const term = query.term ?? (request.dataset === id ? request.for_dataset : null);
  const renames = Object.entries(request.columns ?? {}).filter(
    ([header]) => request.dataset === id || columns.some(({ name }) => name === header),
  );
  return {
    ...request,
    target,
    task: task === "forecast" ? task : request.task,
    for_dataset: term,
    columns: Object.fromEntries(renames),
  };
}

function isUsable(column) {
  return ["number", "category", "date"].includes(column.type);
}

function useControl({ name, role }, earlier) {
  const wasPassedOver = earlier.features && !earlier.features.includes(name);
  const chosen =
    USES.find(([use]) => earlier[use]?.includes(name))?.[0] ?? (wasPassedOver && "exclude");
  // A column with a role, such as a demographic one from an SIS, stays out by default.
  return select([["", role ? "Not used" : "Use if safe"], ...USES], chosen, {
    "aria-label": `Use of ${name}`,
  });
}

function describeValues({ type, min, max, mean, levels, distinct }) {
  if (type === "number" && mean !== null)
    return `${number(min, 4)} to ${number(max, 4)}, average ${number(mean)}`;
  if (!levels) return distinct ? `${number(distinct)} different` : "None";
  const shown = levels
    .slice(0, LEVELS_SHOWN)
    .map((level) => level.value)
    .join(", ");
  return distinct > LEVELS_SHOWN ? `${shown} and ${number(distinct - LEVELS_SHOWN)} more` : shown;
}

async function rereading(dataset, query) {
  const { file, options } = latestUpload;
  const controls = await readOptions(options, dataset.notices, dataset.columns);
  const outcome = h("div.outcome");
  const readAgain = reporting(outcome, `Reading ${file.name}…`, async () => {
    const chosen = controls.read();
    const replacement = await uploadDataset(file, chosen);
    // The API keeps a dataset that a model has learned from, and rightly so.
    await call("DELETE", path`v1/datasets/${dataset.id}`).catch((error) => {
      if (error.status !== 409) throw error;
    });
    openUpload(replacement, file, chosen, query, { replace: true });
  });
  return h(
    "form",
    { onsubmit: readAgain },
    controls.elements,
    h("div.actions", h("button", "Read it again")),
    outcome,
  );
}
