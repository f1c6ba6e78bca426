// Controls for how a file is read. They are made from the API's own description of an upload.

import { get } from "../api.js";
import { h } from "../dom.js";
import { LABELS } from "../terms.js";
import { disclosure, field, select } from "./fields.js";

const NOT_OFFERED = ["file", "name", "types"];
const FORCED_TYPES = ["number", "category", "date", "id"];

let described;

/**
 * The controls, holding the `chosen` options, and a function that reads them. Options that one of
 * the `messages` names come first, and the rest are folded away. `columns` can be given types.
 */
export async function readOptions(chosen, messages, columns = []) {
  described ??= (await get("openapi.json")).components.schemas.FileUpload.properties;
  const named = messages.flatMap((message) => message.options ?? []);
  const controls = Object.entries(described)
    .filter(([name]) => !NOT_OFFERED.includes(name))
    .map(([name, schema]) => control(name, schema, chosen[name]));
  if (columns.length) controls.push(typesControl(columns, chosen.types));
  const isUpFront = ({ name }) => named.includes(name) || name in chosen;
  const group = (some) =>
    some.length > 0 &&
    h(
      "div.fields",
      some.map(({ element }) => element),
    );
  return {
    elements: [
      group(controls.filter(isUpFront)),
      disclosure("More ways to read the file", group(controls.filter((each) => !isUpFront(each)))),
    ],
    read: () =>
      Object.fromEntries(
        controls.map(({ name, read }) => [name, read()]).filter(([, value]) => value),
      ),
  };
}

/** One more column's type at each reading, on top of those that were `chosen` before. */
function typesControl(columns, chosen) {
  const column = select([["", "None"], ...columns.map(({ name }) => name)]);
  const type = select(FORCED_TYPES);
  const read = () => (column.value ? { ...chosen, [column.value]: type.value } : chosen);
  return {
    name: "types",
    read,
    element: [field(`${LABELS.types}: change`, column), field("Read that column as", type)],
  };
}

function control(name, schema, value) {
  let input = h("input", {
    value,
    type: schema.type === "integer" ? "number" : "text",
    min: schema.minimum,
  });
  let read = () => input.value;
  // A list goes as JSON text, which has a schema of its own. Descriptions are Markdown.
  let hint = (schema.contentSchema ?? schema).description.replace(/`(.+?)`/g, "“$1”");
  if (schema.enum) {
    input = select(
      [["", "Automatic"], ...schema.enum.map((each) => [each, each.replace("_", " ")])],
      value,
    );
  } else if (schema.type === "boolean") {
    input = h("input", { type: "checkbox", checked: value });
    read = () => input.checked;
  } else if (schema.contentSchema) {
    hint += " Put commas between them.";
    read = () =>
      input.value.trim() &&
      input.value
        .split(/[,，]/)
        .map((item) => item.trim())
        .filter(Boolean);
  }
  return { name, read, element: field(LABELS[name] ?? name, input, hint) };
}
