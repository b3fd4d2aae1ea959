// The controls for the net and its training. Python writes each change into the model's code.
import { find, make, refill } from "./dom.js";
import { rebuild, run } from "./editor.js";
import { jobs, schedule } from "./jobs.js";
import { say, tell } from "./language.js";
import { ask, Failure } from "./python.js";
import { onChange, state, status, update } from "./state.js";

/** @import { Change, Controls, Layer, Setting } from "./types.js" */

const ACTIVATIONS = [
  "sigmoid",
  "tanh",
  "relu",
  "leaky_relu",
  "elu",
  "softplus",
  "silu",
  "gelu",
  "softmax",
  "step",
  "linear",
];
const CHOICES = {
  loss: [
    "half_squared_error",
    "mean_squared_error",
    "mean_absolute_error",
    "huber",
    "binary_crossentropy",
    "categorical_crossentropy",
  ],
  optimizer: ["SGD", "RMSprop", "Adam"],
  rate: [0.0001, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 0.5, 1, 3, 10],
  batch_size: [1, 2, 4, 8, 16, 32, 64, 128],
};
const SETTINGS = /** @type {(keyof typeof CHOICES)[]} */ (Object.keys(CHOICES));

/** @type {Change[]} */
const changes = [];
/** @type {Controls | null} */
let shownControls = null;
let shownLanguage = "";

/** @param {Change[]} more */
export function change(...more) {
  changes.push(...more);
  schedule("change");
}

jobs.change = async () => {
  const [code, taken] = [state.code, changes.splice(0)];
  if (code !== status.allowedCode) return;
  const changed = await ask("change", { code, changes: taken });
  if (code === status.allowedCode && code === state.code) run(String(changed));
};

jobs.controls = async () => {
  try {
    const controls = await ask("controls", { code: status.allowedCode ?? state.code });
    if (!changes.length) status.controls = controls; // or they would jump back for a moment
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    status.controls = null; // The code has a syntax error, which the editor shows.
  }
  update();
};

/**
 * A value that the code has is always among the choices. With no value, the list is disabled.
 * @param {HTMLSelectElement} select
 * @param {(string | number)[]} choices
 * @param {Setting} value
 * @param {Omit<Change, "value">} place
 */
function offer(select, choices, value, place) {
  const all = value === null || choices.includes(value) ? choices : [...choices, value];
  const names = value === null ? ["–"] : all.map((choice) => say(String(choice)));
  select.replaceChildren(...names.map((name, at) => new Option(name, String(all[at]))));
  select.selectedIndex = value === null ? 0 : all.indexOf(value);
  select.disabled = value === null;
  select.onchange = () => change({ ...place, value: all[select.selectedIndex] });
  return select;
}

/**
 * @param {Layer} layer
 * @param {number} at
 * @param {boolean} isRemovable
 */
function layerCard({ name, units, activation }, at, isRemovable) {
  const number = { number: at + 1 };
  const card = make("div", { className: "layer" });
  if (typeof units === "number") {
    const box = make("input", { id: `units-${at}`, type: "number", min: "1", required: true });
    Object.assign(box, { value: units, ariaLabel: say("units of", number), title: say("units") });
    box.onchange = () => {
      if (box.reportValidity()) change({ control: "units", layer: at, value: box.valueAsNumber });
    };
    card.append(box);
  } else {
    card.append(make("span", { title: name }, name));
  }
  if (isRemovable) {
    const onclick = () => change({ control: "remove", layer: at });
    card.append(
      make("button", { id: `remove-${at}`, ariaLabel: say("remove layer", number), onclick }, "×"),
    );
  }
  if (activation !== null) {
    const select = make("select", {
      id: `activation-${at}`,
      ariaLabel: say("activation of", number),
    });
    card.append(offer(select, ACTIVATIONS, activation, { control: "activation", layer: at }));
  }
  return card;
}

/** @param {Controls | null} controls */
function showControls(controls) {
  for (const control of SETTINGS) {
    offer(find("select", control), CHOICES[control], controls?.[control] ?? null, { control });
  }
  const layers = controls?.layers ?? [];
  /** @type {HTMLElement[]} */
  const cards = layers.map((layer, at) => layerCard(layer, at, at < layers.length - 1));
  if (controls?.can_add) {
    const add = make("button", { id: "add-layer", onclick: () => change({ control: "add" }) });
    cards.splice(-1, 0, tell(add, "add layer"));
  }
  refill(find("fieldset", "layers"), cards);
}

const seed = find("input", "seed");
seed.onchange = () => seed.reportValidity() && rebuild({ seed: seed.valueAsNumber });

onChange(() => {
  // A control runs the code, so it waits for Run while the code is new or came in a link.
  for (const id of ["layers", "settings"]) {
    find("fieldset", id).disabled = state.code !== status.allowedCode;
  }
  if (document.activeElement !== seed) seed.value = String(state.seed);
  if (shownControls === status.controls && shownLanguage === state.language) return;
  [shownControls, shownLanguage] = [status.controls, state.language];
  showControls(status.controls);
});
