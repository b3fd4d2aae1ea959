// Picking, adding and removing points on the plot, with a pointer or with the keyboard.
import { COLOURS } from "./canvas.js";
import { find, make, refill, short } from "./dom.js";
import { rebuild } from "./editor.js";
import { pick } from "./example.js";
import { say } from "./language.js";
import { MARKERS, plot } from "./plot.js";
import { onChange, state, status, update } from "./state.js";

/** @import { View } from "./types.js" */

const REACH = 30; // pixels, within which a click means a point
const KEY_STEPS = 20; // presses of an arrow, from one side of the plot to the other
/** @type {Record<string, number[]>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

const canvas = find("canvas", "plot");
/** @type {"pick" | "remove" | number} A number adds a point of that class. */
let tool = "pick";
let shownTools = "";

/**
 * @param {View} view
 * @returns {[typeof tool, string][]}
 */
function toolsFor(view) {
  /** @type {[typeof tool, string][]} */
  const adders = view.classes.map((name, at) => [at, name]);
  if (!adders.length && view.kind === "curve") adders.push([0, ""]);
  if (view.from_code || view.kind === "scatter") return []; // A click can only pick.
  return [["pick", say("pick")], ...adders, ["remove", say("remove")]];
}

/** @param {[typeof tool, string]} choice */
function toolButton([value, name]) {
  const radio = make("input", { type: "radio", name: "tool", id: `tool-${value}` });
  Object.assign(radio, {
    className: "unseen",
    checked: value === tool,
    onchange: () => (tool = value),
  });
  if (typeof value !== "number") return make("label", { className: "button" }, radio, name);
  radio.ariaLabel = say(name ? "add of class" : "add a point", { name });
  const marker = make("span", {}, MARKERS[value % MARKERS.length]);
  marker.style.color = COLOURS[value];
  return make("label", { className: "button", title: radio.ariaLabel }, radio, "+", marker, name);
}

/**
 * @param {number[]} place In values.
 * @param {number} reach In pixels.
 */
function useTool(place, reach) {
  const [{ axes, places }, view] = [plot, status.view];
  if (!axes || !view) return;
  if (typeof tool === "number") return add(place, view, tool);
  const distances = places.map(([x, y]) =>
    Math.hypot(axes.x(x) - axes.x(place[0]), axes.y(y) - axes.y(place[1])),
  );
  const nearest = distances.indexOf(Math.min(...distances));
  if (nearest < 0 || distances[nearest] > reach) return;
  if (tool === "pick") return pick(nearest);
  edit(view, (values) => values.toSpliced(nearest, 1));
  view.points.splice(nearest, 1); // The next click may come before Python's new view does.
}

/**
 * @param {number[]} place
 * @param {View} view
 * @param {number} kind
 */
function add(place, view, kind) {
  if (!view.bounds.every(([low, high], axis) => low <= place[axis] && place[axis] <= high)) return;
  const row = view.bounds.map(([low, high], axis) => {
    const decimals = 2 - Math.floor(Math.log10(high - low));
    return Number(place[axis].toFixed(Math.min(Math.max(decimals, 0), 20)));
  });
  if (view.classes.length) row[state.table.inputs.length] = kind;
  edit(view, (values, column) => [...values, row[column]]);
}

/**
 * The table becomes what the plot shows: its inputs, and then its target. The classes are named
 * from now on, so one stays when its last point is erased.
 * @param {View} view
 * @param {(values: number[], column: number) => number[]} change
 */
function edit(view, change) {
  const { inputs, target, columns } = state.table;
  let last = columns[target];
  if (view.classes.length && !last.labels.length) {
    last = { ...last, labels: view.classes, values: view.points.map((point) => point[2]) };
  }
  const shown = [...inputs.map((at) => columns[at]), last];
  const table = {
    ...state.table,
    columns: shown.map((column, at) => ({ ...column, values: change(column.values, at) })),
    inputs: inputs.map((_, at) => at),
    target: inputs.length,
    bounds: view.bounds,
  };
  rebuild({ dataSet: "", table });
}

canvas.onclick = ({ offsetX, offsetY }) => {
  if (plot.axes) useTool(plot.axes.valuesAt(offsetX, offsetY), REACH);
};

canvas.onkeydown = (event) => {
  const bounds = status.view?.bounds;
  const isPress = event.key === "Enter" || event.key === " ";
  if (!bounds || !(isPress || event.key in ARROWS)) return;
  event.preventDefault();
  const move = ARROWS[event.key] ?? [0, 0];
  plot.cursor = bounds.map(([low, high], axis) => {
    const from = plot.cursor?.[axis] ?? (low + high) / 2;
    return Math.min(Math.max(from + (move[axis] * (high - low)) / KEY_STEPS, low), high);
  });
  find("output", "cursor").value = plot.cursor
    .map((value) => short(Number(value.toFixed(9))))
    .join("; ");
  update();
  if (isPress) useTool(plot.cursor, Infinity);
};

canvas.onblur = () => {
  plot.cursor = null;
  update();
};

onChange(() => {
  find("p", "from-code").hidden = !status.view?.from_code;
  const tools = status.view ? toolsFor(status.view) : [];
  if (JSON.stringify(tools) === shownTools) return;
  shownTools = JSON.stringify(tools);
  if (!tools.some(([value]) => value === tool)) tool = "pick";
  refill(find("div", "tools"), tools.map(toolButton));
});
