// The start: models, trainings under way, examples and uploaded files.

import { call, get, getAll, getBlob, path, post, uploadDataset } from "../api.js";
import { h, saveFile } from "../dom.js";
import { counted, moment, question } from "../format.js";
import { go, links } from "../links.js";
import { emptyState, later, reporting } from "../parts/feedback.js";
import { table } from "../parts/table.js";
import { session } from "../session.js";

const FILES_AT_ONCE = 10;

export async function homeView() {
  const models = await getAll("v1/models");
  const newModel = session.canTrain && h("a.button.primary", { href: links.upload }, "New model");
  return [
    h("header.title", h("h1", "Models"), models.length > 0 && newModel),
    session.canTrain && (await trainingsUnderWay()),
    models.length ? h("div.tiles", models.map(modelTile)) : noModels(newModel),
    session.canTrain &&
      h("section", h("h2", "Try an example"), later("Loading the examples…", examples)),
    session.canScore &&
      h(
        "section",
        h("h2", "Uploaded files"),
        later("Loading the files…", () => files(FILES_AT_ONCE)),
      ),
  ];
}

function noModels(newModel) {
  const advice = newModel
    ? "Start with a file of past students and their results, or try an example below."
    : "This key can use models but not make them. They appear here once someone has trained one.";
  return emptyState("No models yet", h("p", advice), newModel);
}

function modelTile(model) {
  return h(
    "a.card.tile",
    { href: links.model(model.name) },
    h("h3", model.name),
    h("p", question(model)),
    h("small", `${counted(model.version_count, "version")} · ${moment(model.updated_at)}`),
  );
}

async function trainingsUnderWay() {
  const pages = await Promise.all(
    ["running", "queued"].map((status) => get("v1/jobs", { kind: "training", status, limit: 5 })),
  );
  return pages
    .flatMap((page) => page.items)
    .map((job) =>
      h(
        "p.info",
        `${job.model} is being trained. `,
        h("a", { href: links.training(job.id) }, "Watch"),
      ),
    );
}

async function examples() {
  const recipes = await getAll("v1/recipes");
  return h("div.tiles", recipes.filter((recipe) => recipe.example).map(exampleTile));
}

function exampleTile(recipe) {
  const outcome = h("div.outcome");
  const example = () => getBlob(path`v1/recipes/${recipe.name}/example`);
  const train = reporting(outcome, "Loading…", async () => {
    const dataset = await uploadDataset(new File([await example()], recipe.example));
    // A name of its own keeps an example out of a real model that was made from the recipe.
    const job = await post("v1/trainings", {
      model: `example-${recipe.name}`,
      dataset: dataset.id,
      recipe: recipe.name,
    });
    go(links.training(job.id));
  });
  const save = reporting(outcome, "Fetching…", async () =>
    saveFile(await example(), recipe.example),
  );
  return h(
    "article.card.tile",
    h("h3", recipe.title),
    h("p", recipe.description),
    h("small", recipe.example_note),
    h(
      "div.actions",
      h("button", { onclick: train, "aria-label": `Try it: ${recipe.title}` }, "Try it"),
      h(
        "button.plain",
        { onclick: save, "aria-label": `Get the file: ${recipe.title}` },
        "Get the file",
      ),
    ),
    outcome,
  );
}

async function files(limit, offset = 0) {
  const page = await get("v1/datasets", { limit, offset });
  if (!page.total) return h("p.quiet", "None yet. Files stay here until they are deleted.");
  const outcome = h("div.outcome");
  const rows = page.items.map((dataset) => {
    const remove = reporting(outcome, "Deleting…", async () => {
      if (!confirm(`Delete ${dataset.name}, and any class lists that were made from it?`)) return;
      await call("DELETE", path`v1/datasets/${dataset.id}`);
      go(links.home, { replace: true });
    });
    return [
      session.canTrain ? h("a", { href: links.dataset(dataset.id) }, dataset.name) : dataset.name,
      counted(dataset.row_count, "row"),
      moment(dataset.created_at),
      h("button.plain", { onclick: remove, "aria-label": `Delete ${dataset.name}` }, "Delete"),
    ];
  });
  const turn = (text, to) =>
    h(
      "button",
      { onclick: () => card.replaceWith(later("Loading the files…", () => files(limit, to))) },
      text,
    );
  const turns = [
    offset > 0 && turn("Newer", offset - limit),
    offset + limit < page.total && turn("Older", offset + limit),
  ];
  const card = h(
    "div.card",
    table("Uploaded files", ["File", "Size", "Uploaded", ""], rows),
    turns.some(Boolean) && h("div.actions", turns),
    outcome,
  );
  return card;
}
