// Numbers, dates and names as people read them.

const LOCALE = "en-GB";

/** Three significant digits, but every digit before the point. */
export function number(value, digits = 3) {
  const size = Math.abs(value);
  if (size >= 1e15 || (size > 0 && size < 1e-4)) return value.toExponential(2);
  const rounding =
    size >= 10 ** digits ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: digits };
  return value.toLocaleString(LOCALE, rounding);
}

/** A value and its range, in enough digits to tell the range's ends apart. */
export function estimate(value, { low, high }) {
  const steps = Math.floor(Math.log10(Math.max(Math.abs(low), Math.abs(high)) / (high - low)));
  const digits = Number.isFinite(steps) ? Math.min(Math.max(3, steps + 2), 12) : 3;
  return {
    value: number(value, digits),
    range: `${number(low, digits)} to ${number(high, digits)}`,
  };
}

function signed(value) {
  return `${value < 0 ? "−" : "+"}${number(Math.abs(value), 2)}`;
}

/** What a column added to a value or, in percentage points, to a chance. */
export function effect(amount, isChance) {
  return isChance ? `${signed(100 * amount)}%` : signed(amount);
}

/** No chance is shown as a certainty. */
export function chance(probability) {
  if (probability < 0.005) return "under 1%";
  if (probability >= 0.995) return "over 99%";
  return `${Math.round(100 * probability)}%`;
}

export function counted(count, noun) {
  return `${count.toLocaleString(LOCALE)} ${noun}${count === 1 ? "" : "s"}`;
}

export function moment(text) {
  return new Date(text).toLocaleString(LOCALE, { dateStyle: "medium", timeStyle: "short" });
}

/** What a version answers. */
export function question({ task, target, pass_mark: passMark = null }) {
  if (task === "forecast") return `Forecasts “${target}”`;
  return passMark === null
    ? `Predicts “${target}”`
    : `Predicts whether “${target}” reaches ${passMark}`;
}
