// The optional file of the rows that are to be predicted later.

import { Problem } from "../api.js";
import { fill, h } from "../dom.js";
import { counted } from "../format.js";
import { notes } from "./feedback.js";
import { disclosure } from "./fields.js";
import { fileBox } from "./file-box.js";
import { LABELS } from "../terms.js";

/** `read` gives the dataset's id, or "" for none. `earlierId` is one to start with. */
export function thisTermsFile(earlierId) {
  // Null while a file has been chosen but not read, which must not pass for having none.
  let id;
  const box = h("div");
  const earlier = h("p.info", "Using the file that was given before.");
  const remove = h("button.plain", { type: "button", onclick: forget }, "Do without it");

  function set(value) {
    id = value;
    remove.hidden = id === "";
    earlier.hidden = !id || id !== earlierId;
  }

  function forget() {
    set("");
    fill(
      box,
      fileBox(`${LABELS.for_dataset} (optional)`, onRead, () => set(null)),
    );
  }

  function onRead(dataset) {
    set(dataset.id);
    return [
      h("p.info", `Using ${dataset.name}, with ${counted(dataset.row_count, "row")}.`),
      dataset.notices.length > 0 &&
        disclosure("What was left out or assumed", notes(dataset.notices)),
    ];
  }

  function read() {
    if (id !== null) return id;
    throw new Problem({
      detail: `${LABELS.for_dataset} has not been read. Wait for it, put it right, or do without it.`,
    });
  }

  forget();
  set(earlierId ?? "");
  const hint = h("small", "With it, the model uses only the columns that you have already.");
  return { read, element: h("div.field", box, earlier, hint, remove) };
}
