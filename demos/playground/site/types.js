// The shapes of what the page and Python send each other. backend/ has the same names.

/**
 * @typedef {{name: string, values: number[], labels: string[]}} Column
 * @typedef {{columns: Column[], inputs: number[], target: number, classify: boolean,
 *   standardize: boolean, bounds: number[][]}} Table
 * @typedef {string | number | null} Setting
 * @typedef {{name: string, units: Setting, activation: Setting}} Layer
 * @typedef {{layers: Layer[], can_add: boolean, optimizer: Setting, rate: Setting, loss: Setting,
 *   batch_size: Setting}} Controls
 * @typedef {{control: string, layer?: number, value?: string | number}} Change
 * @typedef {{kind: "plane" | "curve" | "scatter", axes: string[], bounds: number[][],
 *   points: number[][], classes: string[], from_code: boolean}} View
 * @typedef {{epoch: number, field: number[][], loss: number | null, accuracy: number | null,
 *   gradients: [string, number | null][]}} Frame
 * @typedef {{language: string, notation: string, steps: boolean, general: boolean,
 *   shapes: boolean}} Reading
 * @typedef {{heading: string, rows: [string, string, string][]}} Section
 * @typedef {{key: string, latex: string, shape: number[]}} Blank
 * @typedef {{sections: Section[], blanks: Blank[]}} Exercise
 * @typedef {{verdicts: Record<string, string>, text: string}} Marks
 * @typedef {{key: string, values?: Record<string, string | number>, line?: number | null}} Problem
 * @typedef {{code: string, data: string, notation: string, general: boolean}} Part
 */

/**
 * What the build saved in start.json.
 * @typedef {object} Start
 * @property {Record<string, Part>} parts
 * @property {Record<string, Table>} tables
 * @property {Record<string, {controls: Controls, view: View, rules: Section[], sketch: string}>}
 *   previews The first screen in each language, to show while Python loads.
 * @property {number} bytes How much the worker downloads.
 */

/**
 * Each request's arguments and its answer.
 * @typedef {object} Requests
 * @property {[{table: Table}, View]} view
 * @property {[{code: string, table: Table, seed: number}, View]} load
 * @property {[{code: string}, Controls]} controls
 * @property {[{code: string, changes: Change[]}, string]} change
 * @property {[{text: string}, Table]} read_csv
 * @property {[{until: number}, Frame]} frame
 * @property {[{reading: Reading}, string[]]} findings
 * @property {[{reading: Reading}, Section[]]} rules
 * @property {[{reading: Reading}, string]} latex
 * @property {[{reading: Reading}, string]} picture
 * @property {[{reading: Reading}, string]} sketch
 * @property {[{}, string]} script
 * @property {[{reading: Reading, point: number}, string]} lesson
 * @property {[{reading: Reading, point: number}, Exercise]} exercise
 * @property {[{reading: Reading, point: number, answers: Record<string, string[]>}, Marks]} mark
 */

export {};
