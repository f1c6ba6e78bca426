import { get, path } from "../api.js";
import { h } from "../dom.js";
import { go, links } from "../links.js";
import { jobFailure, jobProgress } from "../parts/job.js";
import { steps } from "../parts/steps.js";

export async function trainingView([id]) {
  const { model } = await get(path`v1/jobs/${id}`);
  const hint = h(
    "p.lead",
    "It learns from your rows, and tests itself on rows that it has not seen. You can leave this page.",
  );

  function onEnd(job) {
    if (job.status === "succeeded") {
      return go(links.model(model, "result", { version: job.result.version }), { replace: true });
    }
    hint.textContent = "No model was made.";
    return [
      jobFailure(job),
      h("div.actions", h("button.primary", { onclick: () => history.back() }, "Go back")),
    ];
  }

  return [
    steps(2),
    h("section.card.narrow", h("h1", `Training ${model}`), hint, jobProgress(id, onEnd)),
  ];
}
