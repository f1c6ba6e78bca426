// Follows a job to its end.

import { get, path, post, Problem } from "../api.js";
import { fill, h } from "../dom.js";
import { errorBox, reporting } from "./feedback.js";

const WAIT_SECONDS = 0.5;
const STATES = { queued: "Waiting for its turn…", running: "Working…" };

/** A progress bar with a way to cancel. It gives way to the elements of `onEnd(job)`. */
export function jobProgress(id, onEnd) {
  const bar = h("progress", { max: 1, "aria-label": "Progress" });
  const state = h("p", { role: "status" }, "Starting…");
  const outcome = h("div.outcome");
  const cancel = reporting(
    outcome,
    "Cancelling…",
    async () => void (await post(path`v1/jobs/${id}/cancel`)),
  );
  const box = h("div");

  async function follow() {
    fill(box, state, bar, h("div.actions", h("button", { onclick: cancel }, "Cancel")), outcome);
    try {
      let job;
      do {
        job = await get(path`v1/jobs/${id}`, { wait: WAIT_SECONDS });
        if (job.progress > 0) bar.value = job.progress;
        // A screen reader would repeat a status that is set again.
        if (state.textContent !== STATES[job.status]) state.textContent = STATES[job.status] ?? "";
      } while (job.status in STATES);
      fill(box, await onEnd(job));
    } catch (error) {
      fill(box, errorBox(error), h("button", { onclick: follow }, "Try again"));
    }
  }

  follow();
  return box;
}

/** Why a job gave nothing. */
export function jobFailure(job) {
  return job.error && job.status === "failed"
    ? errorBox(new Problem(job.error))
    : h("p", { role: "status" }, "It was cancelled.");
}
