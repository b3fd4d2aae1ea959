// The state as the part of a link after its #. Browsers never send that part to a server.
import { LANGUAGES } from "./language.js";
import { BLANK } from "./state.js";

/** @import { State } from "./state.js" */
/** @import { Table } from "./types.js" */

const VERSION = "1.";
const MOST_CHARACTERS = 4_000_000; // unpacked
const NOTATIONS = ["", "lecture", "nielsen", "bishop"];

/** @param {State} state */
export async function pack(state) {
  const packed = new Blob([JSON.stringify(state)])
    .stream()
    .pipeThrough(new CompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(packed).arrayBuffer());
  const text = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
  return VERSION + text.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

/**
 * Throws if the link was cut short, or holds anything but a state.
 * @param {string} text
 * @returns {Promise<State>}
 */
export async function unpack(text) {
  if (!text.startsWith(VERSION)) throw new Error("The link is of another version.");
  const binary = atob(text.slice(VERSION.length).replaceAll("-", "+").replaceAll("_", "/"));
  const reader = new Blob([Uint8Array.from(binary, (letter) => letter.charCodeAt(0))])
    .stream()
    .pipeThrough(new DecompressionStream("deflate"))
    .pipeThrough(new TextDecoderStream())
    .getReader();
  let json = "";
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    json += part.value;
    if (json.length > MOST_CHARACTERS) throw new Error("The link is too large.");
  }
  const given = JSON.parse(json);
  const entries = Object.entries(BLANK).map(([key, blank]) => {
    if (typeof (given[key] ?? blank) !== typeof blank) throw new Error(`${key} has a wrong type.`);
    return [key, given[key] ?? structuredClone(blank)];
  });
  const state = /** @type {State} */ (Object.fromEntries(entries));
  if (!isState(state)) throw new Error("The link holds no state.");
  return state;
}

/** @param {State} state */
function isState({ seed, epoch, point, language, notation, table, answers }) {
  return (
    [seed, epoch, point].every(isCount) &&
    LANGUAGES.includes(language) &&
    NOTATIONS.includes(notation) &&
    Object.values(answers).every((typed) => typed.every(isText)) &&
    isTable(table)
  );
}

/** @param {Table} table */
function isTable({ columns, inputs, target, bounds }) {
  return (
    bounds.flat().every(Number.isFinite) &&
    [...inputs, target].every((at) => isCount(at) && at < columns.length) &&
    columns.every(
      ({ name, values, labels }) =>
        [name, ...labels].every(isText) &&
        values.length === columns[0].values.length &&
        values.every(Number.isFinite),
    )
  );
}

/** @param {number} value */
const isCount = (value) => Number.isInteger(value) && value >= 0;
/** @param {unknown} value */
const isText = (value) => typeof value === "string";
