// One row typed into a form, with its prediction and the reasons for it.

import { path, post } from "../api.js";
import { h } from "../dom.js";
import { chance, counted, effect, estimate, number } from "../format.js";
import { shareBar, signedBar } from "../parts/bars.js";
import { cautions, emptyState, reporting } from "../parts/feedback.js";
import { field, select } from "../parts/fields.js";
import { table } from "../parts/table.js";

const REASONS_SHOWN = 8;
const CLASSES_SHOWN = 6;

export function tryOneTab(version) {
  const inputs = version.features.map((feature) =>
    inputFor(feature, version.personal_values[feature.name]?.length === 0),
  );
  const outcome = h(
    "section.card",
    emptyState("The answer appears here", h("p", "Nothing that you type is stored.")),
  );
  const predict = reporting(outcome, "Predicting…", async () => {
    const row = Object.fromEntries(
      inputs.map(({ name, control }) => [name, control.value.trim() || null]),
    );
    const answer = await post(
      path`v1/models/${version.model}/predict`,
      { rows: [row], explain: true },
      { version: version.version },
    );
    const [prediction] = answer.predictions;
    return [
      h("h2", "Prediction"),
      prediction.probabilities
        ? classAnswer(prediction, version)
        : numberAnswer(prediction, version),
      cautions(prediction.warnings),
      why(prediction.explanation, new Map(Object.entries(row))),
    ];
  });
  const form = h(
    "form.card",
    { onsubmit: predict },
    h("h2", "What do you know?"),
    h(
      "div.fields",
      inputs.map(({ name, control, hint }) => field(name, control, hint)),
    ),
    h("small", "Leave blank what you don’t know."),
    h("div.actions", h("button.primary", "Predict")),
  );
  return h("div.halves", form, outcome);
}

function inputFor({ name, type, levels, min, max, coding }, hasHiddenLevels) {
  // The list may lack levels that this key can't see, so any can be typed.
  if (type === "category" && hasHiddenLevels)
    return { name, control: h("input", { autocomplete: "off" }), hint: levels.slice(0, 8).join(", ") };
  if (type === "category")
    return { name, control: select([["", levels.length === 1 ? "No" : "Not known"], ...levels]) };
  if (type === "date") return { name, control: h("input", { type: "date" }) };
  // Text, so that the server reads 85% or CET-6 as it would in a file.
  const control = h("input", { autocomplete: "off" });
  const hints = [`Seen: ${number(min, 4)} to ${number(max, 4)}`];
  const words = new Map(
    Object.entries(coding?.answers ?? {})
      .reverse()
      .map(([word, score]) => [score, word]),
  );
  if (words.size) hints.push(`or ${[...words.values()].join(", ")}`);
  if (coding?.deduction) {
    const { start, step, columns } = coding.deduction;
    hints.push(
      `${start} less ${step} for each of ${columns.map((column) => column.name).join(", ")}`,
    );
  }
  return { name, control, hint: hints.join("; ") };
}

function numberAnswer({ value, interval }, { target }) {
  const written = interval && estimate(value, interval);
  return [
    h("p.answer", h("strong", written?.value ?? number(value)), ` ${target}`),
    written && h("p", `9 times in 10, the real value is in the range ${written.range}.`),
  ];
}

function classAnswer({ value, probabilities }, { target }) {
  const likeliest = Object.entries(probabilities)
    .sort((a, b) => b[1] - a[1])
    .slice(0, CLASSES_SHOWN);
  const rows = likeliest.map(([label, share]) => [label, [shareBar(share), chance(share)]]);
  return [
    h("p.answer", h("strong", value), ` ${target}`),
    table("Chances", ["Outcome", "Chance"], rows),
  ];
}

function why({ base, contributions, class: label }, cells) {
  const isChance = label !== undefined;
  const ranked = Object.entries(contributions).sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]));
  const rest = ranked.splice(REASONS_SHOWN);
  const parts = ranked.map(([column, amount]) => [column, cells.get(column) ?? "blank", amount]);
  if (rest.length)
    parts.push([
      counted(rest.length, "other column"),
      "",
      rest.reduce((sum, [, amount]) => sum + amount, 0),
    ]);
  const largest = Math.max(...parts.map(([, , amount]) => Math.abs(amount))) || 1;
  const rows = parts.map(([column, cell, amount]) => [
    column,
    cell,
    [
      signedBar(amount / largest),
      Math.abs(amount) < largest / 1000 ? "none" : effect(amount, isChance),
    ],
  ]);
  return [
    h("h3", "Why"),
    h(
      "p",
      isChance
        ? `A typical row has a ${chance(base)} chance of “${label}”. From there:`
        : `A typical row gets ${number(base)}. From there:`,
    ),
    table("Reasons", ["Column", "Value", "Effect"], rows),
    h("small", "These are patterns in past rows, not causes."),
  ];
}
