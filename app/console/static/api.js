// Calls to the public API. Addresses are relative, so the console works under a proxy's prefix.

import { session } from "./session.js";

const LARGEST_PAGE = 1000;

/** A refusal, with the fields of the API's problem document. */
export class Problem extends Error {
  constructor(fields) {
    super(fields.detail);
    Object.assign(this, fields);
  }
}

let screenCalls = new AbortController();

/** Ends the calls of the screen that is being left, so that none of them acts on the next. */
export function abandonCalls() {
  screenCalls.abort();
  screenCalls = new AbortController();
}

/** A template tag that encodes its values: path`v1/models/${name}`. */
export function path(parts, ...values) {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

export function withQuery(address, query = {}) {
  const given = Object.entries(query).filter(([, value]) => (value ?? "") !== "");
  return given.length ? `${address}?${new URLSearchParams(given)}` : address;
}

/** The answer's JSON, or a Blob with `asBlob`. Throws a Problem. */
export async function call(method, address, { query, body, asBlob, secret = session.secret } = {}) {
  const { signal } = screenCalls;
  // Messages then call options by the labels of our forms.
  const headers = { Authorization: `Bearer ${secret}`, "Scorecast-Audience": "console" };
  if (body && !(body instanceof FormData)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  let response;
  try {
    response = await fetch(withQuery(address, query), {
      method,
      headers,
      body,
      signal,
      cache: "no-store",
    });
  } catch {
    signal.throwIfAborted();
    throw new Problem({
      code: "unreachable",
      detail: "The server did not answer. Check the connection, and that Scorecast is running.",
    });
  }
  if (response.ok) return asBlob || response.status === 204 ? response.blob() : response.json();
  // A proxy's own errors are not problem documents.
  const fields = await response.json().catch(() => ({}));
  const problem = new Problem({
    status: response.status,
    detail: `The server answered ${response.status}.`,
    ...fields,
  });
  if (response.status === 401 && secret === session.secret) session.end(problem);
  throw problem;
}

export const get = (address, query) => call("GET", address, { query });
export const post = (address, body, query) => call("POST", address, { body, query });
export const getBlob = (address, query) => call("GET", address, { query, asBlob: true });

/** The items of every page of a list. */
export async function getAll(address) {
  const items = [];
  for (;;) {
    const page = await get(address, { limit: LARGEST_PAGE, offset: items.length });
    items.push(...page.items);
    if (items.length >= page.total || !page.items.length) return items;
  }
}

export function versionPath({ model, version }) {
  return path`v1/models/${model}/versions/${version}`;
}

export function uploadDataset(file, options = {}) {
  const form = new FormData();
  form.set("file", file);
  for (const [name, value] of Object.entries(options)) {
    form.set(name, typeof value === "object" ? JSON.stringify(value) : value);
  }
  return post("v1/datasets", form);
}
