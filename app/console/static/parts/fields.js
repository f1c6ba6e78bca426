// Form controls with their labels and hints.

import { h } from "../dom.js";

let count = 0;

export function field(label, control, hint) {
  control.id = `field-${++count}`;
  const hintId = `${control.id}-hint`;
  if (hint) control.setAttribute("aria-describedby", hintId);
  const parts = [h("label", { for: control.id }, label), control];
  const isTickBox = control.type === "checkbox";
  return h(
    isTickBox ? "div.field.tick" : "div.field",
    isTickBox ? parts.reverse() : parts,
    hint && h("small", { id: hintId }, hint),
  );
}

/** Each choice is a value, or a pair of a value and its text. */
export function select(choices, chosen, attributes = {}) {
  const pairs = choices.map((choice) => (Array.isArray(choice) ? choice : [choice, choice]));
  const options = pairs.map(([value, text]) =>
    h("option", { value, selected: value === chosen }, text),
  );
  return h("select", attributes, options);
}

export function disclosure(title, ...content) {
  return h("details", h("summary", title), content);
}
