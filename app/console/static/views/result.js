// How well a version did, in plain words first and in figures after.

import { get, versionPath } from "../api.js";
import { h } from "../dom.js";
import { cautions, notes } from "../parts/feedback.js";
import { plotGallery } from "../parts/plots.js";
import { table } from "../parts/table.js";
import { verdictBadge } from "../parts/verdict.js";

export async function resultTab(version) {
  const summary = await get(`${versionPath(version)}/summary`);
  const measures = summary.measures.map((each) => [
    [each.label, h("small", each.meaning)],
    h("strong", each.value),
    each.interval,
    each.baseline,
  ]);
  const excluded = (version.excluded ?? []).map((each) => [each.column, each.reason]);
  const { headers, rows } = summary.subgroups;
  return h(
    "div.stack",
    h(
      "section.card",
      verdictBadge(summary),
      h("p", summary.question),
      h("p.headline", summary.headline),
      h("p.quiet", summary.evidence),
      cautions(summary.cautions),
    ),
    plotGallery(version),
    h(
      "section.card",
      h("h2", "The figures"),
      table(
        "Figures",
        ["Measure", "This model", "95% confidence", summary.baseline_name],
        measures,
      ),
    ),
    rows.length > 0 && h("section.card", h("h2", "Group by group"), table("Groups", headers, rows)),
    excluded.length > 0 &&
      h(
        "section.card",
        h("h2", "Columns left out"),
        table("Columns left out", ["Column", "Why"], excluded),
      ),
    summary.notes.length > 0 && h("section.card", h("h2", "Notes"), notes(summary.notes)),
  );
}
