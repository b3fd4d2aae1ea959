// What the page remembers. A link holds all of `state`, and none of `status`.
import { translate } from "./language.js";

/** @import { Controls, Reading, Table, View } from "./types.js" */

export const state = {
  part: "", // of the lecture
  code: "",
  dataSet: "", // empty once the data is the visitor's own
  /** @type {Table} */
  table: { columns: [], inputs: [], target: 0, classify: false, standardize: false, bounds: [] },
  seed: 0,
  epoch: 0, // Training is repeatable, so this number stands for the weights.
  language: "en",
  notation: "",
  steps: false,
  general: false,
  shapes: false,
  point: 1, // XOR's first point is (0, 0), where nearly every number would be zero.
  stepping: false,
  practising: false,
  /** @type {Record<string, string[]>} */
  answers: {},
};
/** @typedef {typeof state} State */

/** @type {Readonly<State>} */
export const BLANK = structuredClone(state);

export const status = {
  /**
   * The only code that may run. It is null until the visitor allows the code of a link.
   * @type {string | null}
   */
  allowedCode: null,
  isLive: false, // Python has a model.
  isTraining: false,
  /** @type {View | null} */
  view: null,
  /** @type {Controls | null} */
  controls: null,
};

/** @returns {Reading} */
export function reading() {
  const { language, notation, steps, general, shapes } = state;
  return { language, notation, steps, general, shapes };
}

/** @type {(() => void)[]} */
const painters = [];

/**
 * `paint` shows a part of the state. It is called after every change, so it must be quick.
 * @param {() => void} paint
 */
export function onChange(paint) {
  painters.push(paint);
}

/** @param {Partial<State>} changes */
export function update(changes = {}) {
  Object.assign(state, changes);
  if (state.language !== document.documentElement.lang) translate(state.language);
  for (const paint of painters) paint();
}
