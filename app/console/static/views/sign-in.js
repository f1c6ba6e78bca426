import { call, Problem } from "../api.js";
import { h } from "../dom.js";
import { errorBox, reporting } from "../parts/feedback.js";
import { field } from "../parts/fields.js";
import { session } from "../session.js";

export function signInView(reason, onSignedIn) {
  const input = h("input", {
    type: "password",
    autocomplete: "off",
    required: true,
    autofocus: true,
  });
  const outcome = h("div.outcome", reason && errorBox(reason));
  const signIn = reporting(outcome, "Checking…", async () => {
    const secret = input.value.trim();
    // A header can't carry anything else.
    if (/[^ -~]/.test(secret))
      throw new Problem({ detail: "That is not a key. Copy it again, with nothing around it." });
    session.begin(secret, await call("GET", "v1/keys/current", { secret }));
    onSignedIn();
  });
  return h(
    "form.card.narrow",
    { onsubmit: signIn },
    h("h1", "Sign in"),
    h(
      "p.lead",
      "Learn from past results, see who may need help, and know how far to trust the answer.",
    ),
    field(
      "Key",
      input,
      "Ask whoever runs this server. The first key is in the file admin.key in its data folder.",
    ),
    h("div.actions", h("button.primary", "Sign in")),
    outcome,
  );
}
