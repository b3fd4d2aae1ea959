// Starts Python with the library. The worker uses this, and so does the build.
import { loadPyodide } from "./vendor/pyodide/pyodide.mjs";
import { instance } from "./vendor/viz/viz.js";

const START = `
from tqdm import tqdm

from autograd_lite.viz import set_renderer
from backend.server import Server

tqdm.monitor_interval = 0  # There are no threads here.
set_renderer(render)
Server()
`;

// Viz.js cannot measure a visitor's fonts. It lays out for a wide one, so no text leaves its box.
const DEFAULT_FONTS = /^(\t(?:graph|node|edge) \[.*?fontname=)Helvetica/gm;

/**
 * @param {string} indexURL The folder of Pyodide's files.
 * @param {Uint8Array | Promise<Uint8Array>} packages The bytes of packages.zip.
 */
export async function startInterpreter(indexURL, packages) {
  const [pyodide, viz] = await Promise.all([loadPyodide({ indexURL }), instance()]);
  const extractDir = pyodide.runPython("import site; site.getsitepackages()[0]");
  pyodide.unpackArchive(await packages, "zip", { extractDir });

  /** @type {(dot: string, format: string) => string} */
  const render = (dot, format) =>
    viz
      .renderString(dot.replace(DEFAULT_FONTS, '$1"DejaVu Sans"'), { format })
      .replaceAll('font-family="DejaVu Sans"', 'font-family="DejaVu Sans,Verdana,sans-serif"');
  /** @type {(request: string) => string} */
  const answer = pyodide.runPython(START, { globals: pyodide.toPy({ render }) });
  return { pyodide, answer };
}
