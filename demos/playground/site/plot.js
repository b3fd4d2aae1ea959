// Draws the examples, and over them what the model gives. Python has worked out every number.
import { Axes, COLOURS, ticks } from "./canvas.js";
import { find } from "./dom.js";
import { state, status } from "./state.js";

/** @import { View } from "./types.js" */

/** Classes differ in shape as well as colour: circles, triangles, squares and diamonds. */
export const MARKERS = ["●", "▲", "■", "◆"];
const CORNERS = [
  [24, 0, 1],
  [3, 0, 1.35],
  [4, 0.5, 1.25],
  [4, 0, 1.3],
]; // how many, their turn, and their distance
const CHANNELS = COLOURS.map((hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16)));

export const plot = {
  /** @type {Axes | null} */
  axes: null,
  /** @type {number[][]} Where each example was drawn, in values. */
  places: [],
  /** @type {number[] | null} Where a keyboard points, in values. */
  cursor: null,
};

/** @param {number[][]} field What the model gives. It is empty while there is no model. */
export function drawPlot(field) {
  const view = status.view;
  if (!view) return;
  const axes = (plot.axes = new Axes(find("canvas", "plot"), view.bounds, 2));
  const { pen, left, top, width, height, em } = axes;
  axes.labelAcross(ticks(view.bounds[0]));
  axes.labelUp(ticks(view.bounds[1]));
  axes.write(view.axes[0], left + width / 2, top + height + 2 * em);
  pen.rotate(-Math.PI / 2);
  axes.write(view.axes[1], -top - height / 2, 0.6 * em);
  pen.rotate(Math.PI / 2);
  pen.strokeStyle = axes.grid;
  pen.strokeRect(left, top, width, height);
  pen.beginPath();
  pen.rect(left, top, width, height);
  pen.clip();

  plot.places = view.points;
  if (view.kind === "scatter") {
    axes.line(
      view.bounds[0].map((value) => [value, value]),
      axes.ink,
    );
    plot.places = view.points.map(([target], at) => [target, field[0]?.[at] ?? NaN]);
  } else if (field.length && view.kind === "plane") {
    drawPlane(axes, view, view.classes.length ? field : lowAndHigh(field[0], view));
  }
  drawExamples(axes, view);
  if (field.length && view.kind === "curve") {
    const [low, high] = view.bounds[0];
    const step = (high - low) / (field[0].length - 1);
    axes.line(
      field[0].map((value, at) => [low + at * step, value]),
      COLOURS[4],
      3,
    );
  }
  if (plot.cursor) {
    const [across, up] = plot.cursor;
    axes.line(
      view.bounds[0].map((value) => [value, up]),
      axes.ink,
    );
    axes.line(
      view.bounds[1].map((value) => [across, value]),
      axes.ink,
    );
  }
}

/**
 * A number is shaded as if it were a choice between the lowest target and the highest.
 * @param {number[]} values
 * @param {View} view
 */
function lowAndHigh(values, view) {
  const targets = view.points.map((point) => point[2]);
  const [low, high] = [Math.min(...targets), Math.max(...targets)];
  const parts = values.map((value) => (value - low) / (high - low || 1));
  return [parts.map((part) => 1 - part), parts];
}

/**
 * Each place gets the colour of the class that wins there, and is paler where it wins narrowly.
 * @param {Axes} axes
 * @param {View} view
 * @param {number[][]} scores For each class, a square grid from the bottom row up.
 */
function drawPlane(axes, view, scores) {
  const side = Math.round(Math.sqrt(scores[0].length));
  const image = new ImageData(side, side);
  const winners = scores[0].map((_, at) => {
    const here = scores.map((grid) => grid[at]);
    const [best, second] = here.toSorted((a, b) => b - a);
    const winner = here.lastIndexOf(best);
    const pixel = (side - 1 - Math.floor(at / side)) * side + (at % side);
    const opacity = 20 + 110 * Math.min(best - second, 1);
    image.data.set([...CHANNELS[winner % CHANNELS.length], opacity], 4 * pixel);
    return winner;
  });
  const small = new OffscreenCanvas(side, side);
  small.getContext("2d")?.putImageData(image, 0, 0);
  const { left, top, width, height } = axes;
  axes.pen.drawImage(small, 0.5, 0.5, side - 1, side - 1, left, top, width, height);
  if (view.classes.length) drawBoundary(axes, scores, winners, side);
}

/**
 * In each square of the grid, joins the places on its sides where the winning class changes.
 * @param {Axes} axes
 * @param {number[][]} scores
 * @param {number[]} winners
 * @param {number} side
 */
function drawBoundary({ pen, ink, left, top, width, height }, scores, winners, side) {
  /** @type {(from: number, to: number) => [number, number]} */
  const crossing = (from, to) => {
    const lead = (/** @type {number} */ at) => scores[winners[from]][at] - scores[winners[to]][at];
    const part = lead(from) / (lead(from) - lead(to));
    const between = (/** @type {number} */ a, /** @type {number} */ b) =>
      (a + part * (b - a)) / (side - 1);
    const up = between(Math.floor(from / side), Math.floor(to / side));
    return [left + width * between(from % side, to % side), top + height * (1 - up)];
  };
  Object.assign(pen, { strokeStyle: ink, lineWidth: 1.5, lineCap: "round" });
  pen.beginPath();
  for (let at = 0; at < side * (side - 1); at++) {
    if (at % side === side - 1) continue;
    const corners = [at, at + 1, at + side + 1, at + side, at];
    const sides = [0, 1, 2, 3].filter((k) => winners[corners[k]] !== winners[corners[k + 1]]);
    const [first, ...others] = sides.map((k) => crossing(corners[k], corners[k + 1]));
    for (const other of others) {
      pen.moveTo(...first);
      pen.lineTo(...other);
    }
  }
  pen.stroke();
}

/**
 * @param {Axes} axes
 * @param {View} view
 */
function drawExamples(axes, view) {
  const { pen } = axes;
  const size = axes.em * Math.max(0.18, 0.7 / view.points.length ** 0.17);
  const targets = view.points.map((point) => point[2]);
  const isShaded = view.kind === "plane" && !view.classes.length;
  const highness = isShaded ? lowAndHigh(targets, view)[1] : [];
  plot.places.forEach(([across, up], at) => {
    const kind = view.classes.length ? targets[at] : 0;
    pen.fillStyle = isShaded
      ? `color-mix(in oklab, ${COLOURS[1]} ${100 * highness[at]}%, ${COLOURS[0]})`
      : COLOURS[kind % COLOURS.length];
    Object.assign(pen, { strokeStyle: axes.paper, lineWidth: size / 3 });
    outline(pen, axes.x(across), axes.y(up), size, kind);
    pen.stroke();
    pen.fill();
  });
  const picked = plot.places[state.point];
  if (!picked) return;
  Object.assign(pen, { strokeStyle: axes.ink, lineWidth: 2 });
  outline(pen, axes.x(picked[0]), axes.y(picked[1]), 1.35 * size + 4, 0);
  pen.stroke();
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {number} x
 * @param {number} y
 * @param {number} size
 * @param {number} kind
 */
function outline(pen, x, y, size, kind) {
  const [count, turn, distance] = CORNERS[kind % CORNERS.length];
  pen.beginPath();
  for (let corner = 0; corner < count; corner++) {
    const angle = (2 * Math.PI * (corner + turn)) / count;
    pen.lineTo(x + size * distance * Math.sin(angle), y - size * distance * Math.cos(angle));
  }
  pen.closePath();
}
