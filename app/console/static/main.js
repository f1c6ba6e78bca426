// Shows the screen that the address names.

import { abandonCalls, get, Problem } from "./api.js";
import { fill, h, moveFocus } from "./dom.js";
import { go, links } from "./links.js";
import { errorBox, waiting } from "./parts/feedback.js";
import { session } from "./session.js";
import { datasetView } from "./views/dataset.js";
import { homeView } from "./views/home.js";
import { modelView } from "./views/model.js";
import { seriesView } from "./views/series.js";
import { signInView } from "./views/sign-in.js";
import { trainingView } from "./views/training.js";
import { uploadView } from "./views/upload.js";

// By an address's first part. A view takes the further parts and the query, and gives elements.
const VIEWS = new Map([
  ["", homeView],
  ["upload", uploadView],
  ["datasets", datasetView],
  ["trainings", trainingView],
  ["models", modelView],
  ["forecast", seriesView],
]);

const main = document.querySelector("main");
let shown = 0;

async function show(signedOutBecause = null) {
  const turn = ++shown;
  abandonCalls();
  fill(main, waiting("Loading…"));
  const content = await currentView(signedOutBecause).catch(failureView);
  if (turn !== shown) return;
  fill(document.querySelector(".top nav"), session.key && menu());
  fill(main, content);
  const heading = main.querySelector("h1");
  document.title = `${heading.textContent} · Scorecast`;
  scrollTo(0, 0);
  moveFocus(main.querySelector("[autofocus]") ?? heading, { preventScroll: true });
}

async function currentView(signedOutBecause) {
  if (!session.secret) return signInView(signedOutBecause, () => show());
  session.key ??= await get("v1/keys/current");
  const [address, query] = location.hash.slice(2).split("?");
  const [first, ...parts] = address.split("/").map(decodeURIComponent);
  if (!VIEWS.has(first)) throw new Problem({ detail: "There is no such page." });
  return VIEWS.get(first)(parts, Object.fromEntries(new URLSearchParams(query)));
}

function failureView(error) {
  return h(
    "section.card.narrow",
    h("h1", "This page can’t be shown"),
    errorBox(error),
    h(
      "div.actions",
      h("button", { onclick: () => show() }, "Try again"),
      h("a.button", { href: links.home }, "Go to the start"),
    ),
  );
}

function menu() {
  const item = (href, text) =>
    h("a", { href, "aria-current": href === (location.hash || links.home) && "page" }, text);
  const signOut = () => {
    session.end();
    go(links.home);
  };
  return [
    item(links.home, "Models"),
    session.canTrain && item(links.upload, "New model"),
    item(links.forecast, "Quick forecast"),
    h("a", { href: "docs" }, "API"),
    h("span.who", `${session.key.name} (${session.key.role})`),
    h("button.plain", { onclick: signOut }, "Sign out"),
  ];
}

addEventListener("hashchange", () => show());
addEventListener("signedout", (event) => show(event.detail));
// A file that is dropped beside its box would otherwise replace the page.
for (const type of ["dragover", "drop"]) {
  addEventListener(
    type,
    (event) => event.dataTransfer.types.includes("Files") && event.preventDefault(),
  );
}
show();
