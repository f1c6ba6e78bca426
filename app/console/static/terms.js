// What the console calls things that the API has names for. The server's catalogue says.

const terms = await (await fetch("console/terms.json")).json();

export const LABELS = terms.options;
export const ALGORITHMS = terms.algorithms;

export function algorithmName(algorithm) {
  return ALGORITHMS.rows[algorithm] ?? ALGORITHMS.forecast[algorithm] ?? algorithm;
}
