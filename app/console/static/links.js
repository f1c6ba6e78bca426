// The console's own addresses. They hold names and ids, and never a cell.

import { path, withQuery } from "./api.js";

export const links = {
  home: "#/",
  upload: "#/upload",
  forecast: "#/forecast",
  dataset: (id, query) => withQuery(path`#/datasets/${id}`, query),
  training: (id) => path`#/trainings/${id}`,
  model: (name, tab = "result", query = {}) => withQuery(path`#/models/${name}/${tab}`, query),
};

/** Opens the address, afresh if it is open already. With `replace`, Back skips the present one. */
export function go(address, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", address);
  dispatchEvent(new Event("hashchange"));
}
