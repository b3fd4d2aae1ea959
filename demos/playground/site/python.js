// The page's side of the worker. The visitor's code can reach the worker's JavaScript and forge any
// message, so whatever comes from there is only ever data.

/** @import { Problem, Requests } from "./types.js" */

/** An error that the page explains to the visitor. */
export class Failure extends Error {
  /** @param {Problem} problem */
  constructor(problem) {
    super(problem.key);
    this.problem = problem;
  }
}

/** The worker was ended before it answered. */
export class Stopped extends Error {}

/** What the page does when the worker has news. */
export const listeners = {
  /** @type {(bytes: number) => void} */
  progress() {},
  ready() {},
  /** @type {(text: string) => void} */
  printed() {},
  /** @type {(reason: string, wasReady: boolean) => void} */
  crashed() {},
};

/** @typedef {{resolve: (answer: string) => void, reject: (error: Error) => void}} Waiting */
/** @type {Map<number, Waiting & {request: string}>} */
const waiting = new Map();
/** @type {Worker | undefined} */
let worker;
let isReady = false;
let lastId = 0;
let silentSince = 0;

// A worker that starts from a blob is bound by the page's Content-Security-Policy, so it can reach
// no other host. One that starts from a file would need the server to send that policy.
const entry = `import ${JSON.stringify(new URL("worker.js", import.meta.url))};`;
const entryURL = URL.createObjectURL(new Blob([entry], { type: "text/javascript" }));

/** Starts a new Python, and ends the old one whatever it is doing. */
export function restart() {
  worker?.terminate();
  for (const { reject } of waiting.values()) reject(new Stopped());
  waiting.clear();
  isReady = false;
  worker = new Worker(entryURL, { type: "module" });
  worker.onmessage = ({ data }) => receive(data ?? {});
  worker.onerror = (event) => listeners.crashed(event.message ?? "", isReady);
  listeners.progress(0);
}

/** @param {Record<string, unknown>} message */
function receive({ id, answer, bytesLoaded, ready, crashed }) {
  if (crashed) {
    listeners.crashed(String(crashed), isReady);
  } else if (isReady) {
    silentSince = performance.now();
    waiting.get(Number(id))?.resolve(String(answer));
    waiting.delete(Number(id));
  } else if (ready) {
    [isReady, silentSince] = [true, performance.now()];
    for (const [id, { request }] of waiting) worker?.postMessage({ id, request });
    listeners.ready();
  } else {
    listeners.progress(Number(bytesLoaded));
  }
}

/** For how many seconds Python has been at work on one request. */
export function secondsBusy() {
  return isReady && waiting.size ? (performance.now() - silentSince) / 1000 : 0;
}

/**
 * @template {keyof Requests} Name
 * @param {Name} name A method of `Server` or `Session`, in backend/.
 * @param {Requests[Name][0]} parameters
 * @returns {Promise<Requests[Name][1]>}
 */
export async function ask(name, parameters) {
  const [id, request] = [++lastId, JSON.stringify([name, parameters])];
  if (!waiting.size) silentSince = performance.now();
  const answer = await new Promise((resolve, reject) => {
    waiting.set(id, { request, resolve, reject });
    if (isReady) worker?.postMessage({ id, request });
  });
  const { value, problem, printed } = JSON.parse(answer);
  if (printed) listeners.printed(String(printed));
  if (problem) throw new Failure(problem);
  return value;
}
