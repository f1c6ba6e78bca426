// What the console calls the API's options, in its forms and in the API's messages alike.

export const LABELS = {
  algorithm: "Method",
  exclude: "Leave out",
  for_dataset: "This term’s file",
  id_column: "Id column",
  model: "Model name",
  pass_mark: "Pass mark",
  series_column: "Series column",
  subgroups: "Compare groups",
  target: "Column to predict",
  time_column: "Time column",

  date_order: "Date order",
  decimal: "Decimal mark",
  delimiter: "Separator",
  encoding: "Encoding",
  header_row: "Header row",
  keep_flagged_zeros: "Keep flagged zeros",
  keep_rows: "Rows to keep",
  last_row: "Last row",
  long_rows: "Long rows",
  pivot_index: "Student columns",
  pivot_names: "Item column",
  pivot_repeats: "Repeated items",
  pivot_values: "Score columns",
  rename_duplicates: "Number repeated headers",
  sheet: "Sheet",
  skip_rows: "Rows to skip",
  types: "Column types",
};

const WITHOUT_CONTROLS = ["features", "params", "positive_class", "target_range", "threshold"];

const OPTION = /`(\w+)`/g;

export function optionsNamedIn(message) {
  return Array.from(message.matchAll(OPTION), (match) => match[1]);
}

export function reworded(message) {
  return message.replace(OPTION, (_, name) => {
    if (WITHOUT_CONTROLS.includes(name)) return `“${name}” (an option of the API)`;
    return `“${Object.hasOwn(LABELS, name) ? LABELS[name] : name}”`;
  });
}
