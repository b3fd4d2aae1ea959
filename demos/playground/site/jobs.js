// Keeps the page up to date. A change schedules jobs, and they run one at a time, the most urgent
// first. A job reads the state when it starts, so many quick changes cost one run of it.
import { find } from "./dom.js";
import { tell } from "./language.js";
import { Failure, Stopped } from "./python.js";
import { status } from "./state.js";

const BEFORE_A_MODEL = /** @type {const} */ (["change", "load", "controls"]);
const WITH_A_MODEL = /** @type {const} */ ([
  "rules",
  "picture",
  "findings",
  "lesson",
  "exercise",
  "frame",
]);
/** @typedef {(typeof BEFORE_A_MODEL | typeof WITH_A_MODEL)[number]} Job */

/**
 * Each panel's module puts its own jobs here.
 * @type {Partial<Record<Job, () => Promise<void>>>}
 */
export const jobs = {};
/** @type {Set<Job>} */
export const scheduled = new Set();
/** @type {Partial<Record<Job, number>>} How many milliseconds each took the last time. */
export const durations = {};
let isWorking = false;

/** @param {Job[]} names */
export function schedule(...names) {
  for (const name of names) scheduled.add(name);
  if (!isWorking) void work();
}

async function work() {
  isWorking = true;
  find("section", "reading").ariaBusy = "true";
  await null; // The caller finishes its changes first.
  for (let job = nextJob(); job; job = nextJob()) {
    scheduled.delete(job);
    const place = job === "change" || job === "controls" ? "page" : job;
    const start = performance.now();
    await reporting(place, async () => jobs[job]?.());
    durations[job] = performance.now() - start;
  }
  scheduled.clear();
  find("section", "reading").ariaBusy = "false";
  isWorking = false;
}

function nextJob() {
  const possible = [...BEFORE_A_MODEL, ...(status.isLive ? WITH_A_MODEL : [])];
  return possible.find((job) => scheduled.has(job));
}

/**
 * Does the action, and shows how it failed, if it did, in the paragraph `#place-problem`.
 * @param {string} place
 * @param {() => Promise<void>} action
 */
export async function reporting(place, action) {
  const paragraph = find("p", `${place}-problem`);
  try {
    await action();
    if (place !== "page") tell(paragraph, "");
  } catch (error) {
    if (error instanceof Stopped) return;
    if (error instanceof Failure) {
      const { key, values, line } = error.problem;
      tell(paragraph, String(key), { ...values, errorLine: Number(line) });
    } else {
      tell(paragraph, "python", { text: String(error) });
    }
  }
}

/** The problems of one model say nothing about the next. */
export function forgetProblems() {
  for (const place of ["load", "marks", "export", ...WITH_A_MODEL]) {
    tell(find("p", `${place}-problem`), "");
  }
}
