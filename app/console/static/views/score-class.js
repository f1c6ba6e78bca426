// Sends a class to be scored. `query.job` is a batch that was sent before.

import { get, path, post } from "../api.js";
import { h } from "../dom.js";
import { go, links } from "../links.js";
import { errorBox, reporting } from "../parts/feedback.js";
import { field, select } from "../parts/fields.js";
import { fileBox } from "../parts/file-box.js";
import { jobFailure, jobProgress } from "../parts/job.js";
import { LABELS } from "../terms.js";
import { session } from "../session.js";
import { classList } from "./class-list.js";

// Reasons take far longer than predictions.
const MOST_EXPLAINED = 5000;
// By job, what was sent, so that a refused class can be sent again.
const sent = new Map();

export async function scoreClassTab(version, query) {
  const address = (more) =>
    links.model(version.model, "class", { version: version.version, ...more });
  if (query.job) {
    async function onEnd(job) {
      if (job.status === "succeeded")
        return classList(version, await get(path`v1/datasets/${job.result.dataset}`), job);
      return [jobFailure(job), job.error?.code === "unlike_training" && waysOn(sent.get(job.id))];
    }
    return h(
      "div.stack",
      h("section.card", jobProgress(query.job, onEnd)),
      h("p", h("a", { href: address() }, "Score another class")),
    );
  }

  /** What can be done about a class that was refused as unlike the training rows. */
  function waysOn(batch) {
    if (!batch) return null;
    const outcome = h("div.outcome");
    const anyway = reporting(outcome, "Checking…", () => score(batch.dataset, batch.columns, true));
    const button = h("button", { onclick: anyway }, LABELS.accept_shift);
    return [h("div.actions", retrainLink(version, batch.dataset), button), outcome];
  }

  async function score(dataset, columns = {}, acceptShift = false) {
    const body = {
      dataset: dataset.id,
      version: version.version,
      columns,
      explain: dataset.row_count <= MOST_EXPLAINED,
      accept_shift: acceptShift,
    };
    try {
      const job = await post(path`v1/models/${version.model}/batch-predictions`, body);
      sent.set(job.id, { dataset, columns });
      return go(address({ job: job.id }));
    } catch (error) {
      if (error.code === "missing_feature")
        return matching(error, dataset, (more) => score(dataset, { ...columns, ...more }));
      if (error.code === "empty_feature") return [errorBox(error), retrainLink(version, dataset)];
      throw error;
    }
  }

  /** Asks which of the file's headers stand for the columns that the model lacks. */
  function matching(problem, dataset, send) {
    const headers = [["", "Choose…"], ...dataset.columns.map((column) => column.name)];
    const guesses = new Map(
      Object.entries(problem.suggested_columns).map(([header, name]) => [name, header]),
    );
    const choices = problem.columns.map((name) => [
      name,
      select(headers, guesses.get(name), { required: true }),
    ]);
    const outcome = h("div.outcome");
    const onsubmit = reporting(outcome, "Checking…", () =>
      send(Object.fromEntries(choices.map(([name, choice]) => [choice.value, name]))),
    );
    return [
      h(
        "form",
        { onsubmit },
        h(
          "p.caution",
          { role: "alert" },
          `${dataset.name} lacks columns that the model needs. If they go by other names, match them here.`,
        ),
        h(
          "div.fields",
          choices.map(([name, choice]) => field(name, choice)),
        ),
        h("div.actions", h("button.primary", "Score with these"), retrainLink(version, dataset)),
      ),
      outcome,
    ];
  }

  const outcome = h("div.outcome");
  const thisTerm = session.canTrain && version.request.for_dataset;
  const scoreThisTerm = reporting(outcome, "Checking…", async () =>
    score(await get(path`v1/datasets/${thisTerm}`)),
  );
  return h(
    "section.card",
    h("h2", "Who needs help first?"),
    h(
      "p",
      "Add a file with one row for each student. It needs the columns that the model uses, but not the result.",
    ),
    thisTerm && [
      h(
        "div.actions",
        h(
          "button.primary",
          { onclick: scoreThisTerm },
          "Score the file that was given for this term",
        ),
      ),
      outcome,
    ],
    fileBox("Choose a class’s file", (dataset) => score(dataset)),
  );
}

function retrainLink({ model, version, dataset }, thisTerm) {
  return (
    session.canTrain &&
    typeof dataset === "string" &&
    h(
      "a",
      { href: links.dataset(dataset, { model, version, term: thisTerm.id }) },
      "Train a version without them",
    )
  );
}
