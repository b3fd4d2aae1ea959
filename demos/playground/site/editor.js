// The model's code: its box, Run and Stop, and what makes a new model.
import { find, make } from "./dom.js";
import { forgetProblems, jobs, schedule, scheduled } from "./jobs.js";
import { tell } from "./language.js";
import { ask, Failure, listeners, restart, secondsBusy } from "./python.js";
import { onChange, state, status, update } from "./state.js";
import { forgetTraining } from "./training.js";

const MOST_CHARACTERS = 20_000;
const MOST_PRINTED = 10_000;
const PATIENCE = 3; // seconds, after which Python counts as stuck

const box = find("textarea", "code");
const gutter = find("div", "gutter");
const printed = find("pre", "printed");
let wrongLine = 0;
let whyNotAllowed = "";

/**
 * Allows this code to run, and makes its model anew.
 * @param {string} code
 * @param {Partial<import("./state.js").State>} changes
 */
export function run(code, changes = {}) {
  if (secondsBusy() > PATIENCE) restart();
  status.allowedCode = code;
  rebuild({ code, ...changes });
}

/**
 * Starts again from epoch 0, with the code that was last allowed.
 * @param {Partial<import("./state.js").State>} changes
 */
export function rebuild(changes = {}) {
  tell(find("p", "page-problem"), "");
  update({ epoch: 0, answers: {}, ...changes });
  schedule("load");
}

/**
 * Nothing more runs until the visitor presses Run.
 * @param {string} why A key of words.js.
 */
export function forbid(why) {
  Object.assign(status, { allowedCode: null, isLive: false, isTraining: false });
  whyNotAllowed = why;
  scheduled.clear();
  update();
}

jobs.load = async () => {
  const [code, { table, seed }] = [status.allowedCode, state];
  printed.textContent = "";
  wrongLine = 0;
  forgetProblems();
  schedule("controls");
  try {
    if (code === null) {
      status.view = await ask("view", { table });
      return;
    }
    if (code.length > MOST_CHARACTERS) {
      throw new Failure({ key: "long code", values: { most: MOST_CHARACTERS } });
    }
    status.view = await ask("load", { code, table, seed });
    status.isLive = status.allowedCode !== null; // A link may have arrived meanwhile.
    schedule("rules", "picture", "frame");
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    Object.assign(status, { isLive: false, isTraining: false });
    wrongLine = Number(error.problem.line);
    status.view = await ask("view", { table });
    throw error;
  } finally {
    forgetTraining();
    update();
  }
};

onChange(() => {
  if (box.value !== state.code) box.value = state.code;
  const lines = Math.min(state.code.split("\n").length, MOST_CHARACTERS);
  box.rows = Math.min(Math.max(lines, 4), 18);
  gutter.replaceChildren(
    ...Array.from({ length: lines }, (_, at) =>
      make("div", { className: at + 1 === wrongLine ? "wrong" : "" }, String(at + 1)),
    ),
  );
  gutter.scrollTop = box.scrollTop;
  const isApplied = state.code === status.allowedCode;
  find("button", "run").classList.toggle("primary", !isApplied);
  find("span", "code-hint").classList.toggle("note", !isApplied);
  tell(find("span", "code-hint"), isApplied ? "code hint" : "not applied");
  tell(find("p", "code-note"), status.allowedCode === null ? whyNotAllowed : "");
});

listeners.printed = (text) => {
  const lines = (printed.textContent + text).slice(-MOST_PRINTED).split("\n");
  // A progress bar writes its line again after each carriage return.
  printed.textContent = lines.map((line) => line.split("\r").at(-1)).join("\n");
  printed.scrollTop = printed.scrollHeight;
};

function pressRun() {
  // The first run of a link's code goes on to the link's epoch, and keeps its answers.
  const isLinked = status.allowedCode === null && whyNotAllowed === "from a link";
  run(state.code, isLinked ? { epoch: state.epoch, answers: state.answers } : {});
}

box.oninput = () => update({ code: box.value });
box.onscroll = () => (gutter.scrollTop = box.scrollTop);
box.onkeydown = (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) pressRun();
};
find("button", "run").onclick = pressRun;
find("button", "stop").onclick = () => {
  forbid("stopped");
  restart();
};
setInterval(() => find("button", "stop").classList.toggle("urgent", secondsBusy() > PATIENCE), 500);
