// Choosing the data: a ready-made set, or a CSV file and its columns.
import { change } from "./controls.js";
import { find, make, refill } from "./dom.js";
import { rebuild } from "./editor.js";
import { reporting } from "./jobs.js";
import { tell } from "./language.js";
import { ask, Failure } from "./python.js";
import { onChange, state, status } from "./state.js";

/** @import { Table } from "./types.js" */

const MOST_BYTES = 1_000_000;

const dataSet = find("select", "data-set");
const picker = find("input", "csv");
const target = find("select", "target");
/** @type {Table | null} */
let shownTable = null;

/** @param {Record<string, Table>} tables */
export function offerDataSets(tables) {
  const own = make("option", { value: "", hidden: true, disabled: true });
  const options = Object.keys(tables).map((value) =>
    tell(make("option", { value }), `data ${value}`),
  );
  dataSet.replaceChildren(...options, tell(own, "own data"));
  dataSet.onchange = () => use(tables[dataSet.value], dataSet.value);
}

/**
 * It is 0 where the targets are numbers to fit.
 * @param {Table} table
 */
function countOfClasses({ columns, target, classify }) {
  const { labels, values } = columns[target];
  return labels.length || (classify ? new Set(values).size : 0);
}

/**
 * Where the kind of target changes, the last layer and the loss change to suit it.
 * @param {Table} table
 */
function use(table, name = "") {
  const [before, classes] = [countOfClasses(state.table), countOfClasses(table)];
  tell(find("p", "data-problem"), "");
  rebuild({ table: { ...table, bounds: [] }, dataSet: name, point: 0 });
  if (classes === before || !status.controls?.can_add || status.view?.from_code) return;
  let [units, activation, loss] = [1, "linear", "mean_squared_error"];
  if (classes === 2) [activation, loss] = ["sigmoid", "binary_crossentropy"];
  if (classes > 2) [units, activation, loss] = [classes, "softmax", "categorical_crossentropy"];
  const { layers, rate } = status.controls;
  const layer = layers.length - 1;
  change(
    { control: "units", layer, value: units },
    { control: "activation", layer, value: activation },
    { control: "loss", value: loss },
  );
  // An output with no bound diverges at a rate that suits a sigmoid.
  if (!classes && Number(rate) > 0.03) change({ control: "rate", value: 0.03 });
}

/**
 * `readAsText` knows UTF-16 by its first bytes, which `File.text` does not.
 * @param {File} file
 * @returns {Promise<string>}
 */
function textOf(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result));
    reader.onerror = () => reject(reader.error);
    reader.readAsText(file);
  });
}

picker.onchange = () =>
  reporting("data", async () => {
    const [file] = picker.files ?? [];
    picker.value = ""; // The same file may come again, once it is corrected.
    if (!file) return;
    if (file.size > MOST_BYTES)
      throw new Failure({ key: "large file", values: { most: MOST_BYTES / 1e6 } });
    const table = await ask("read_csv", { text: await textOf(file) });
    use(table);
    find("details", "columns").open = table.columns.length > 3;
  });

target.onchange = () => {
  const { columns, inputs, target: former } = state.table;
  const chosen = Number(target.value);
  const others = inputs.filter((at) => at !== chosen);
  if (!others.length && !columns[former].labels.length) others.push(former);
  use({ ...state.table, target: chosen, inputs: others, classify: false });
};

for (const option of /** @type {const} */ (["classify", "standardize"])) {
  const box = find("input", option);
  box.onchange = () => use({ ...state.table, [option]: box.checked });
}

/** @param {Table} table */
function showColumns(table) {
  const { columns, inputs } = table;
  target.replaceChildren(...columns.map(({ name }, at) => new Option(name, String(at))));
  target.value = String(table.target);
  const isText = columns[table.target].labels.length > 0;
  Object.assign(find("input", "classify"), { checked: table.classify || isText, disabled: isText });
  find("input", "standardize").checked = table.standardize;
  const boxes = columns.flatMap(({ name, labels }, at) => {
    if (at === table.target || labels.length) return [];
    const box = make("input", {
      type: "checkbox",
      id: `input-${at}`,
      checked: inputs.includes(at),
    });
    const toggled = box.checked
      ? inputs.filter((x) => x !== at)
      : [...inputs, at].sort((a, b) => a - b);
    box.onchange = () => use({ ...table, inputs: toggled });
    return [make("label", { className: "tick" }, box, name)];
  });
  refill(find("div", "inputs"), boxes);
}

onChange(() => {
  dataSet.value = state.dataSet;
  find("details", "columns").hidden = state.dataSet !== "";
  if (shownTable !== state.table) showColumns((shownTable = state.table));
});
