// One picked example: its backward pass to step through, and the same step as an exercise.
import { find, make, refill, short } from "./dom.js";
import { jobs, reporting, schedule } from "./jobs.js";
import { say, tell } from "./language.js";
import { ask } from "./python.js";
import { formula, showSections } from "./rules.js";
import { onChange, reading, state, status, update } from "./state.js";

/** @import { Blank } from "./types.js" */

const point = find("input", "point");
const lesson = find("div", "lesson");
const practice = find("div", "practice");
const marks = find("p", "marks");
/** @type {Map<string, HTMLElement>} Where each blank's verdict goes, by the blank's key. */
const verdicts = new Map();
/** @type {HTMLElement | null} What to scroll to, once Python has filled it. */
let wanted = null;

const countOfPoints = () => status.view?.points.length ?? 0;

/** @param {number} at */
export function pick(at) {
  update({ point: at, answers: {}, stepping: state.stepping || !state.practising });
  schedule("lesson", "exercise");
}

/** @param {HTMLElement} panel */
function reveal(panel) {
  if (wanted !== panel) return;
  wanted = null;
  find("section", "example").scrollIntoView();
}

jobs.lesson = async () => {
  /** @type {HTMLElement[]} */
  const frames = [];
  try {
    if (!state.stepping) return;
    const page = await ask("lesson", { reading: reading(), point: state.point });
    // The frame has an origin of its own, and the policy lets only the library's player run in it.
    const frame = make("iframe", { title: say("backward pass") });
    frame.sandbox.add("allow-scripts");
    frames.push(Object.assign(frame, { srcdoc: page }));
  } finally {
    lesson.replaceChildren(...frames);
    reveal(lesson);
  }
};

jobs.exercise = async () => {
  let isShown = false;
  try {
    if (!state.practising) return;
    const { sections, blanks } = await ask("exercise", { reading: reading(), point: state.point });
    showSections(find("div", "question"), sections);
    verdicts.clear();
    refill(find("div", "blanks"), blanks.flatMap(blankRow));
    marks.textContent = "";
    isShown = true;
  } finally {
    practice.hidden = !isShown;
    reveal(practice);
  }
};

/**
 * A symbol, a box for each of its numbers, and a place for the verdict.
 * @param {Blank} blank
 * @param {number} row
 */
function blankRow({ key, latex, shape }, row) {
  const length = shape.reduce((product, side) => product * side, 1);
  const boxes = Array.from({ length }, (_, at) => {
    const box = make("input", { id: `blank-${row}-${at}`, autocomplete: "off", spellcheck: false });
    box.ariaLabel = length > 1 ? say("entry of", { key, number: at + 1 }) : key;
    box.value = state.answers[key]?.[at] ?? "";
    box.oninput = () => {
      tell(verdict, "");
      update({ answers: { ...state.answers, [key]: boxes.map(({ value }) => value) } });
    };
    return box;
  });
  const grid = make("div", { className: "entries" }, ...boxes);
  grid.style.setProperty("--columns", String(shape.at(-1) ?? 1));
  const verdict = make("span");
  verdicts.set(key, verdict);
  return [formula(latex), make("div", { className: "row" }, grid, verdict)];
}

find("form", "answers").onsubmit = (event) => {
  event.preventDefault();
  void reporting("marks", async () => {
    marks.textContent = "";
    const marked = await ask("mark", {
      reading: reading(),
      point: state.point,
      answers: state.answers,
    });
    for (const [key, place] of verdicts) {
      const verdict = String(marked.verdicts[key] ?? "");
      tell(place, verdict && `verdict ${verdict}`).dataset.verdict = verdict;
    }
    marks.textContent = marked.text;
  });
};

find("button", "another").onclick = () => pick((state.point + 1) % countOfPoints());
point.onchange = () => point.reportValidity() && pick(point.valueAsNumber - 1);

for (const [id, panel] of /** @type {const} */ ([
  ["stepping", lesson],
  ["practising", practice],
])) {
  find("button", id).onclick = () => {
    const opens = !state[id];
    wanted = opens ? panel : null;
    // The page of the backward pass holds the exercise's answers, so only one of them is open.
    update({ stepping: false, practising: false, [id]: opens });
    schedule("lesson", "exercise");
  };
}

onChange(() => {
  if (status.isLive && state.point >= countOfPoints()) state.point = 0;
  point.max = String(countOfPoints());
  if (document.activeElement !== point) point.value = String(state.point + 1);
  const { view } = status;
  const values = view?.points[state.point];
  let text = "";
  if (view && values) {
    const inputs = view.axes.slice(0, { plane: 2, curve: 1, scatter: 0 }[view.kind]);
    const given = inputs.map((name, axis) => `${name} = ${short(values[axis])}`);
    text = [...given, `y = ${view.classes[values[2]] ?? short(values[2])}`].join(",  ");
  }
  find("output", "point-values").value = text;
  find("button", "stepping").ariaExpanded = String(state.stepping);
  find("button", "practising").ariaExpanded = String(state.practising);
});
