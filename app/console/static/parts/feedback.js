// The waiting, empty and failed states, and the ways in which work passes through them.

import { Problem } from "../api.js";
import { fill, h, moveFocus } from "../dom.js";

export function waiting(text) {
  return h("p.waiting", { role: "status" }, text);
}

export function emptyState(title, ...content) {
  return h("div.empty", h("p", h("strong", title)), content);
}

export function errorBox(error) {
  if (error.name === "AbortError") return null;
  if (error instanceof Problem) return h("p.error", { role: "alert" }, error.detail);
  reportError(error);
  return h("p.error", { role: "alert" }, "Something went wrong in the console. Reload the page.");
}

export function cautions(notices = []) {
  return notices.map((notice) => h("p.caution", notice.message));
}

export function notes(notices) {
  return h(
    "ul.notes",
    notices.map((notice) => h("li", notice.message)),
  );
}

/** A box that waits for `load`'s elements, and offers to try again if it fails. */
export function later(text, load) {
  const box = h("div.later");
  async function attempt() {
    fill(box, waiting(text));
    try {
      fill(box, await load());
    } catch (error) {
      fill(box, errorBox(error), h("button", { type: "button", onclick: attempt }, "Try again"));
    }
  }
  attempt();
  return box;
}

/**
 * An event handler that runs `work`, one run at a time. `box` shows the wait, and then the
 * elements that `work` gives, or its failure.
 */
export function reporting(box, text, work) {
  box.setAttribute("aria-live", "polite");
  return async (event) => {
    event?.preventDefault();
    if (box.dataset.busy) return;
    box.dataset.busy = "yes";
    fill(box, waiting(text));
    try {
      fill(box, await work());
    } catch (error) {
      fill(box, errorBox(error));
    }
    delete box.dataset.busy;
    if (!box.isConnected || !box.hasChildNodes()) return;
    // The control that had the keyboard may have been in the box.
    if (document.activeElement === document.body) moveFocus(box);
    else if (event) box.scrollIntoView({ block: "nearest" });
  };
}
