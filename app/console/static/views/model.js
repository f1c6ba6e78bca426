// The frame around one version of a model: its name, its standing and its tabs.

import { call, get, getBlob, path, Problem, versionPath } from "../api.js";
import { h, saveFile } from "../dom.js";
import { moment, question } from "../format.js";
import { go, links } from "../links.js";
import { reporting } from "../parts/feedback.js";
import { promoteButton } from "../parts/promotion.js";
import { session } from "../session.js";
import { nextPeriodsTab } from "./next-periods.js";
import { resultTab } from "./result.js";
import { scoreClassTab } from "./score-class.js";
import { tryOneTab } from "./try-one.js";
import { versionsTab } from "./versions.js";
import { algorithmName } from "../terms.js";

export async function modelView([name, tab = "result"], query) {
  const model = await get(path`v1/models/${name}`);
  const inUse = model.aliases.production;
  const version = await get(
    versionPath({ model: name, version: query.version ?? inUse ?? model.latest_version }),
  );
  const isForecast = version.task === "forecast";
  const tabs = [
    ["result", "Result", resultTab],
    isForecast ? ["forecast", "Forecast", nextPeriodsTab] : ["try", "Try one", tryOneTab],
    !isForecast && session.canScore && ["class", "Score a class", scoreClassTab],
    ["versions", "Versions", versionsTab],
  ].filter(Boolean);
  const open = tabs.find(([key]) => key === tab);
  if (!open) throw new Problem({ detail: "This version, or this key, has no such page." });

  const outcome = h("div.outcome");
  const saveCard = reporting(outcome, "Writing the card…", async () => {
    saveFile(await getBlob(`${versionPath(version)}/card`), `${name}-${version.version}-card.html`);
  });
  const remove = reporting(outcome, "Deleting…", async () => {
    if (!confirm(`Delete ${name} and all its versions? Anything that calls it will stop working.`))
      return;
    await call("DELETE", path`v1/models/${name}`);
    go(links.home, { replace: true });
  });
  const tabLink = ([key, text]) =>
    h(
      "a",
      {
        href: links.model(name, key, { version: query.version }),
        "aria-current": key === tab && "page",
      },
      text,
    );
  return [
    h(
      "header.title",
      h(
        "div",
        h("h1", name),
        h(
          "p.quiet",
          `${question(version)} · Version ${version.version} · ${algorithmName(version.algorithm)} · ${moment(version.created_at)}`,
        ),
      ),
      h(
        "div.actions",
        session.canTrain &&
          tab === "versions" &&
          h("button", { onclick: remove }, "Delete the model"),
        h("button", { onclick: saveCard }, "Download the model card"),
      ),
    ),
    outcome,
    version.version !== inUse &&
      h(
        "p.info",
        inUse ? `Version ${inUse} is in use, not this one. ` : "No version is in use. ",
        promoteButton(version, outcome),
      ),
    h("nav.tabs", { "aria-label": "Model" }, tabs.map(tabLink)),
    await open[2](version, query),
  ];
}
