// Train, pause and reset, and what the page shows of each frame.
import { drawGradients, drawLosses } from "./charts.js";
import { find, make, short } from "./dom.js";
import { durations, jobs, schedule, scheduled } from "./jobs.js";
import { say, tell } from "./language.js";
import { drawPlot } from "./plot.js";
import { ask } from "./python.js";
import { onChange, reading, state, status, update } from "./state.js";

/** @import { Frame } from "./types.js" */

const MOST_LOSSES = 600; // points on the loss's curve
const SLOW_JOBS = /** @type {const} */ (["picture", "findings"]);

/** @type {Frame | null} */
let frame = null;
/** @type {[number, number][]} */
let losses = [];
let slowJobsBegan = 0;

export function forgetTraining() {
  [frame, losses] = [null, []];
  find("ul", "findings").replaceChildren();
}

/** The first epochs change the most, so they go by slowly. */
const epochsAFrame = () => Math.min(1 + Math.floor(state.epoch / 40), 40);
const isMoving = () => status.isTraining || (status.isLive && state.epoch > (frame?.epoch ?? 0));

jobs.frame = async () => {
  const reached = frame?.epoch ?? 0;
  const nextPaint = new Promise(requestAnimationFrame); // More frames than paints would be wasted.
  const until = Math.max(state.epoch, frame && status.isTraining ? reached + epochsAFrame() : 0);
  try {
    frame = await ask("frame", { until: frame ? until : 0 });
  } catch (error) {
    status.isTraining = false;
    if (!scheduled.has("load")) update({ epoch: reached });
    throw error;
  }
  if (scheduled.has("load")) return; // This frame is of a model that is about to be replaced.
  state.epoch = Math.max(state.epoch, frame.epoch);
  if (frame.loss !== null) losses.push([frame.epoch, frame.loss]);
  if (losses.length > MOST_LOSSES) losses = losses.filter((_, at) => at % 2 === 0);

  if (!isMoving()) {
    update();
    schedule(...SLOW_JOBS, "lesson", "exercise");
    return;
  }
  requestAnimationFrame(showFrame); // The page draws while Python works on the next frame.
  void nextPaint.then(() => schedule("frame"));
  // Most of the time must go to training, however slow the model or the computer is.
  const cost = SLOW_JOBS.reduce((sum, job) => sum + (durations[job] ?? 0), 0);
  if (performance.now() - slowJobsBegan > Math.max(400, 8 * cost)) {
    slowJobsBegan = performance.now();
    schedule(...SLOW_JOBS);
  }
};

jobs.findings = async () => {
  const findings = await ask("findings", { reading: reading() });
  const items = findings.map((finding) => make("li", { className: "note" }, say(String(finding))));
  if (!items.length) items.push(tell(make("li", { className: "faint" }), "no findings"));
  find("ul", "findings").replaceChildren(...items);
};

export function showFrame() {
  const { epoch = 0, loss = null, accuracy = null, gradients = [], field = [] } = frame ?? {};
  find("dd", "epoch").textContent = String(epoch);
  Object.assign(find("dd", "loss-value"), {
    textContent: loss === null ? "–" : short(loss),
    title: String(loss ?? ""),
  });
  find("dd", "accuracy").textContent = accuracy === null ? "–" : `${Math.floor(accuracy * 100)}%`;
  const sizes = gradients.map(([name, size], at) => `${at + 1} ${name}: ${short(size ?? NaN)}`);
  const chart = find("canvas", "gradients");
  chart.title = sizes.join("\n");
  chart.ariaLabel = `${say("gradient by layer")}. ${sizes.join("; ")}`;
  drawPlot(field);
  drawLosses(losses);
  drawGradients(gradients.map(([, size]) => size));
}

/** @param {boolean} isTraining @param {number} epoch */
function go(isTraining, epoch) {
  status.isTraining = isTraining;
  update({ epoch });
  schedule("frame");
}

find("button", "train").onclick = () => {
  if (!isMoving()) state.answers = {}; // They belong to the weights that are about to change.
  go(!isMoving(), frame?.epoch ?? 0);
};
find("button", "one-epoch").onclick = () => {
  state.answers = {};
  go(false, state.epoch + 1);
};
find("button", "reset").onclick = () => {
  status.isTraining = false;
  update({ epoch: 0, answers: {} });
  schedule("load");
};

onChange(() => {
  tell(find("button", "train"), isMoving() ? "pause" : "train");
  find("button", "train").classList.toggle("moving", isMoving());
  showFrame();
});
new ResizeObserver(showFrame).observe(find("canvas", "plot"));
