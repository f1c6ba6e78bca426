// A model's versions, and two of them side by side.

import { get, path, versionPath, withQuery } from "../api.js";
import { h } from "../dom.js";
import { chance, moment, number, question } from "../format.js";
import { links } from "../links.js";
import { cautions, emptyState } from "../parts/feedback.js";
import { plotGallery } from "../parts/plots.js";
import { promoteButton } from "../parts/promotion.js";
import { table } from "../parts/table.js";
import { verdictBadge } from "../parts/verdict.js";
import { session } from "../session.js";
import { algorithmName } from "../terms.js";

const AT_ONCE = 20;

/** `query.against` is the version to compare with: by default the one in use, or else the newest. */
export async function versionsTab(current, query) {
  const offset = Number(query.offset ?? 0);
  const page = await get(path`v1/models/${current.model}/versions`, { limit: AT_ONCE, offset });
  const others = page.items.filter((each) => each.version !== current.version);
  const rival = query.against
    ? await get(versionPath({ ...current, version: query.against }))
    : (others.find(isInUse) ?? others[0]);
  const here = (changes) =>
    links.model(current.model, "versions", { ...query, version: current.version, ...changes });
  const again = { model: current.model, version: current.version };
  const outcome = h("div.outcome");
  const row = (each) => [
    h(
      "a",
      { href: links.model(each.model, "result", { version: each.version }) },
      `Version ${each.version}`,
    ),
    algorithmName(each.algorithm),
    briefly(each),
    moment(each.created_at),
    isInUse(each) ? h("span.badge.good", "In use") : promoteButton(each, outcome),
    [current.version, rival?.version].includes(each.version)
      ? rival && h("span.quiet", "Compared below")
      : h(
          "a",
          {
            href: here({ against: each.version }),
            "aria-label": `Compare with version ${each.version}`,
          },
          "Compare",
        ),
  ];
  return h(
    "div.stack",
    h(
      "section.card",
      table(
        "Versions",
        ["Version", "Method", "On unseen rows", "Trained", "Status", ""],
        page.items.map(row),
      ),
      h(
        "div.actions",
        session.canTrain && [
          typeof current.dataset === "string" &&
            h(
              "a.button",
              { href: links.dataset(current.dataset, again) },
              "Train again on the same file",
            ),
          h("a.button", { href: withQuery(links.upload, again) }, "Train on a new file"),
        ],
        offset > 0 && h("a", { href: here({ offset: offset - AT_ONCE }) }, "Newer"),
        offset + AT_ONCE < page.total &&
          h("a", { href: here({ offset: offset + AT_ONCE }) }, "Older"),
      ),
      outcome,
    ),
    rival
      ? await comparison(current, rival)
      : emptyState(
          "Nothing to compare yet",
          h("p", "A second version appears here beside the first."),
        ),
  );
}

function isInUse(version) {
  return version.aliases.includes("production");
}

function briefly({ metrics: { mae = null, accuracy = null } }) {
  if (accuracy !== null) return `Right ${chance(accuracy)} of the time`;
  return mae === null ? "Not tested" : `Typically off by ${number(mae)}`;
}

async function comparison(...pair) {
  const [first, second] = pair;
  const heading = h("h2", `Version ${first.version} beside version ${second.version}`);
  if (question(first) !== question(second) || first.task !== second.task) {
    return h(
      "section.card",
      heading,
      h("p", "They answer different questions, so their figures can’t be compared."),
    );
  }
  const summaries = await Promise.all(pair.map((each) => get(`${versionPath(each)}/summary`)));
  const figures = (metric) =>
    summaries
      .map(({ measures }) => measures.find((each) => each.metric === metric))
      .map((each) => [h("strong", each.value), h("small", each.interval)]);
  const rows = summaries[0].measures.map((each) => [
    [each.label, h("small", each.meaning)],
    ...figures(each.metric),
  ]);
  const testOf = ({ dataset, validation }) => JSON.stringify([dataset, validation]);
  const untested = {
    message:
      "They were tested on different files or in different ways, which may explain a difference.",
  };
  return [
    h(
      "section.card",
      heading,
      testOf(first) !== testOf(second) && cautions([untested]),
      table(
        "Comparison",
        [
          "Measure",
          ...pair.map((each) => `Version ${each.version} (${algorithmName(each.algorithm)})`),
        ],
        [["Verdict", ...summaries.map(verdictBadge)], ...rows],
      ),
      h(
        "small",
        "Under each figure is its 95% confidence interval. Where two overlap a lot, the difference may be luck.",
      ),
    ),
    plotGallery(first, second.version),
  ];
}
