import { h } from "../dom.js";
import { go, links } from "../links.js";
import { fileBox } from "../parts/file-box.js";
import { steps } from "../parts/steps.js";

/** The file behind the newest dataset, so that it can be read again in another way. */
export const latestUpload = { id: null, file: null, options: null };

export function openUpload(dataset, file, options, query, how) {
  Object.assign(latestUpload, { id: dataset.id, file, options });
  go(links.dataset(dataset.id, query), how);
}

// Whoever signs in next on this page must not be able to send it.
addEventListener("signedout", () =>
  Object.assign(latestUpload, { id: null, file: null, options: null }),
);

/** `query.model` names the model that is to get a new version. */
export function uploadView(_, query) {
  return [
    steps(0),
    h("h1", query.model ? `New version of ${query.model}` : "New model"),
    h(
      "p.lead",
      "Start with a past term: one row for each student, with the result that you want to predict.",
    ),
    h(
      "section.card",
      fileBox("Choose a file of past results", (...upload) => openUpload(...upload, query)),
    ),
  ];
}
