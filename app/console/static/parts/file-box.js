// A place to drop or choose a file, which becomes a dataset.

import { uploadDataset } from "../api.js";
import { fill, h } from "../dom.js";
import { errorBox, reporting } from "./feedback.js";
import { readOptions } from "./read-options.js";

const UNREADABLE = 422;

/**
 * `onRead(dataset, file, options)` gives what to show under the box. If the file is refused, the
 * box offers the options that the refusal names. `onChosen` is called as each new file arrives.
 */
export function fileBox(label, onRead, onChosen = () => {}) {
  const outcome = h("div.outcome");

  function take(file) {
    if (!file) return;
    onChosen();
    send(file, {});
  }

  function send(file, options) {
    reporting(outcome, `Reading ${file.name}…`, async () => {
      let dataset;
      try {
        dataset = await uploadDataset(file, options);
      } catch (error) {
        if (error.status !== UNREADABLE) throw error;
        return refusal(error, file, options);
      }
      return onRead(dataset, file, options);
    })();
  }

  async function refusal(problem, file, options) {
    const controls = await readOptions(options, [problem]);
    // Not a form of its own, as the box may stand inside one.
    const again = h(
      "button.primary",
      { type: "button", onclick: () => send(file, controls.read()) },
      "Read it again",
    );
    const onkeydown = (event) => {
      if (event.key !== "Enter" || event.isComposing || !event.target.matches("input")) return;
      event.preventDefault();
      again.click();
    };
    return h(
      "div",
      { onkeydown },
      h("h3", `${file.name} could not be read`),
      errorBox(problem),
      controls.elements,
      h("div.actions", again),
    );
  }

  const input = h("input.unseen", {
    type: "file",
    "aria-label": label,
    onchange() {
      take(input.files[0]);
      // Otherwise the same file, put right and chosen again, would not count as a change.
      input.value = "";
    },
  });
  const zone = h("label.drop", {
    ondragover: () => zone.classList.add("over"),
    ondragleave: () => zone.classList.remove("over"),
    ondrop(event) {
      zone.classList.remove("over");
      take(event.dataTransfer.files[0]);
    },
  });
  fill(
    zone,
    input,
    h("strong", label),
    h("small", "Drop it here, or click to choose. Excel, CSV or ODS, just as it was saved."),
  );
  return h("div", zone, outcome);
}
