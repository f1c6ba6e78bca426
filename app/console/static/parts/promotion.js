import { call, path } from "../api.js";
import { h } from "../dom.js";
import { go } from "../links.js";
import { session } from "../session.js";
import { LABELS } from "../terms.js";
import { errorBox, reporting } from "./feedback.js";

/** Gives the version the alias `production`, if the key may. A failure shows in `outcome`. */
export function promoteButton({ model, version }, outcome) {
  const promote = (force) =>
    reporting(outcome, "Switching…", async () => {
      try {
        await call("PUT", path`v1/models/${model}/aliases/production`, { body: { version, force } });
      } catch (error) {
        if (error.code !== "different_question") throw error;
        return [errorBox(error), h("button", { onclick: promote(true) }, LABELS.force)];
      }
      go(location.hash, { replace: true });
    });
  const text = `Use version ${version}`;
  return session.canTrain && h("button.plain", { onclick: promote(false) }, text);
}
