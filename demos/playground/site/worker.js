// Python runs here, so the page stays responsive and can end it at any time.
import { startInterpreter } from "./interpreter.js";

let bytesLoaded = 0;
const plainFetch = fetch;

/** Pyodide reports no progress, so each download of the worker is counted here. */
globalThis.fetch = async (...request) => {
  const response = await plainFetch(...request);
  if (!response.ok) throw new Error(`${response.url}: ${response.status}`);
  const counter = new TransformStream({
    transform(chunk, next) {
      bytesLoaded += chunk.length;
      postMessage({ bytesLoaded });
      next.enqueue(chunk);
    },
  });
  return new Response(response.body?.pipeThrough(counter), response);
};

/** @param {unknown} error */
const crash = (error) => postMessage({ crashed: String(error) });

async function start() {
  const packages = fetch(new URL("packages.zip", import.meta.url))
    .then((response) => response.arrayBuffer())
    .then((buffer) => new Uint8Array(buffer));
  const indexURL = new URL("vendor/pyodide/", import.meta.url).href;
  const { answer } = await startInterpreter(indexURL, packages);
  globalThis.fetch = plainFetch;
  onmessage = ({ data: { id, request } }) => {
    try {
      postMessage({ id, answer: answer(request) });
    } catch (error) {
      crash(error); // Python's own errors are answers, so the interpreter itself has failed.
    }
  };
  postMessage({ ready: true });
}

start().catch(crash);
