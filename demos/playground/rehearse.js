// A step of build.py: `node rehearse.js SITE FOLDER` runs backend/rehearsal.py on the site's Python.
import { readFile } from "node:fs/promises";
import { join, sep } from "node:path";
import { pathToFileURL } from "node:url";

const [site, folder] = process.argv.slice(2);
/** @type {typeof import("./site/interpreter.js")} */
const { startInterpreter } = await import(pathToFileURL(join(site, "interpreter.js")).href);
const packages = new Uint8Array(await readFile(join(site, "packages.zip")));
const { pyodide } = await startInterpreter(join(site, "vendor", "pyodide") + sep, packages);
pyodide.mountNodeFS("/rehearsal", folder);
pyodide.pyimport("backend.rehearsal").rehearse("/rehearsal");
