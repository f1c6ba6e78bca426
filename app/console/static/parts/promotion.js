import { call, path } from "../api.js";
import { h } from "../dom.js";
import { go } from "../links.js";
import { session } from "../session.js";
import { reporting } from "./feedback.js";

/** Gives the version the alias `production`, if the key may. A failure shows in `outcome`. */
export function promoteButton({ model, version }, outcome) {
  const promote = reporting(outcome, "Switching…", async () => {
    await call("PUT", path`v1/models/${model}/aliases/production`, { body: { version } });
    go(location.hash, { replace: true });
  });
  return session.canTrain && h("button.plain", { onclick: promote }, `Use version ${version}`);
}
