// A scored class, with those who most need help first.

import { get, getBlob, path } from "../api.js";
import { fill, h, moveFocus, saveFile } from "../dom.js";
import { chance, counted, effect, estimate, number } from "../format.js";
import { shareBar } from "../parts/bars.js";
import { cautions, later, notes, reporting } from "../parts/feedback.js";
import { disclosure, field, select } from "../parts/fields.js";
import { table } from "../parts/table.js";

const AT_ONCE = 50;
const IDS_SHOWN = 2;
// As a share of a row's largest reason.
const LEAST_REASON = 0.05;
const FORMATS = { xlsx: "Download for Excel", csv: "Download CSV" };

export function classList(version, dataset, job) {
  const result = path`v1/jobs/${job.id}/result`;
  const flagged = job.result.risk_class ?? version.positive_class;
  const unknown = flagged ? [] : [["", "Choose…"]];
  const riskClass =
    version.classes &&
    select([...unknown, ...version.classes], flagged, { onchange: () => showPage(0) });
  const order = () =>
    riskClass?.value === "" ? {} : { order: "risk", risk_class: riskClass?.value };
  const labels = labelColumns(dataset.columns);
  const list = h("div");

  function showPage(offset) {
    if (riskClass?.value === "")
      return fill(list, h("p.info", `Which “${version.target}” needs help? Choose it above.`));
    const load = async () =>
      pageOf(await get(result, { ...order(), limit: AT_ONCE, offset }), offset);
    fill(list, later("Sorting…", load));
  }

  function turnTo(offset) {
    showPage(offset);
    moveFocus(list);
  }

  function pageOf({ items, total }, offset) {
    const scored = items.filter((item) => !item.error);
    // A warning that every row has is said once.
    const isCommon = ({ message }) =>
      scored.every((item) => item.warnings?.some((warning) => warning.message === message));
    const hasReasons = scored.some((item) => item.reasons);
    const remarks = (item) =>
      item.error
        ? [item.error]
        : (item.warnings ?? []).filter((each) => !isCommon(each)).map((each) => each.message);
    const hasRemarks = items.some((item) => remarks(item).length);
    const rows = items.map((item, index) => [
      h("div.ranked", h("span.rank", String(offset + index + 1)), h("div", who(item, labels))),
      ...(item.error ? ["Not scored", ""] : answer(item, riskClass?.value)),
      ...(hasReasons ? [reasons(item)] : []),
      ...(hasRemarks ? [remarks(item).map((text) => h("small.remark", text))] : []),
    ]);
    const explained = version.classes
      ? `chance of ${version.positive_class ? `“${version.positive_class}”` : "the prediction"}`
      : "prediction";
    const headers = [
      "Who",
      `Predicted ${version.target}`,
      riskClass ? `Chance of “${riskClass.value}”` : "9 times in 10",
      hasReasons && `What moves the ${explained}`,
      hasRemarks && "Take care",
    ];
    const turn = (text, to) => h("button", { onclick: () => turnTo(to) }, text);
    return [
      cautions(scored[0]?.warnings?.filter(isCommon)),
      table("Class list", headers.filter(Boolean), rows),
      total > AT_ONCE &&
        h(
          "div.actions",
          offset > 0 && turn("Previous", offset - AT_ONCE),
          offset + AT_ONCE < total && turn("Next", offset + AT_ONCE),
          h(
            "span.quiet",
            `${number(offset + 1)} to ${number(offset + items.length)} of ${number(total)}`,
          ),
        ),
    ];
  }

  const outcome = h("div.outcome");
  const downloads = Object.entries(FORMATS).map(([format, text], index) => {
    const save = async () =>
      saveFile(
        await getBlob(result, { ...order(), format }),
        `${version.model}-${version.version}-predictions.${format}`,
      );
    return h(
      index ? "button" : "button.primary",
      { onclick: reporting(outcome, "Writing the file…", save) },
      text,
    );
  });
  const { failed_rows: failed, notices } = job.result;
  showPage(0);
  return [
    h(
      "header.title",
      h(
        "div",
        h("h2", dataset.name),
        h(
          "p.quiet",
          `${counted(dataset.row_count, "row")}, ${riskClass ? "the likeliest" : "the lowest prediction"} first.`,
        ),
      ),
      h("div.actions", downloads),
    ),
    outcome,
    failed > 0 &&
      cautions([
        { message: `${counted(failed, "row")} could not be scored. See the end of the list.` },
      ]),
    cautions(notices),
    dataset.notices.length > 0 &&
      disclosure("What was left out or assumed in the file", notes(dataset.notices)),
    riskClass && h("div.fields", field("Sort by the chance of", riskClass)),
    list,
  ];
}

/** A name is in the first text column, or in it and the next. Later ones tend to be comments. */
function labelColumns(columns) {
  const named = (some, type) => some.filter((each) => each.type === type).map(({ name }) => name);
  const first = columns.findIndex(({ type }) => type === "text");
  return { names: named(columns.slice(first, first + 2), "text"), ids: named(columns, "id") };
}

/** The name and ids, or else the row's first cells, which is all that tells such rows apart. */
function who({ id, row }, { names, ids }) {
  const cells = (columns) => columns.map((column) => String(row[column] ?? ""));
  const name = cells(names).join(" ").trim();
  const codes = new Set([String(id ?? ""), ...cells(ids)].filter((code) => code && code !== name));
  const [main, beneath] = [name, [...codes].slice(0, IDS_SHOWN).join(" · ")].filter(Boolean);
  if (main) return [h("strong", main), beneath && h("small", beneath)];
  return Object.entries(row)
    .slice(0, 3)
    .map(([name, cell]) => h("small", `${name}: ${cell ?? "blank"}`));
}

function answer({ value, interval, probabilities }, label) {
  if (probabilities) return [value, [shareBar(probabilities[label]), chance(probabilities[label])]];
  const written = interval
    ? estimate(value, interval)
    : { value: number(value), range: "Not known" };
  return [h("strong", written.value), h("span.unbroken", written.range)];
}

function reasons({ row, reasons: largest = [], probabilities }) {
  return largest
    .filter(({ amount }) => Math.abs(amount) > Math.abs(largest[0].amount) * LEAST_REASON)
    .map(({ column, amount }) => {
      // The file may spell the header in another way than the model does.
      const cell = Object.hasOwn(row, column) ? ` ${row[column] ?? "blank"}` : "";
      return h(
        "span.badge",
        `${column}${cell}: `,
        h("strong", effect(amount, Boolean(probabilities))),
      );
    });
}
