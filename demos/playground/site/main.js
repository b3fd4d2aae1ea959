// Starts the page, and runs its header: the lecture's parts, the language and the theme.
import "./controls.js";
import { find, make } from "./dom.js";
import { forbid, run } from "./editor.js";
import { schedule } from "./jobs.js";
import { tell, translate } from "./language.js";
import { unpack } from "./link.js";
import "./points.js";
import { listeners, restart } from "./python.js";
import { showPicture, showSections } from "./rules.js";
import { forgetPendingSave, saveInAddress } from "./sharing.js";
import { BLANK, onChange, state, status, update } from "./state.js";
import { offerDataSets } from "./tables.js";

/** @import { Start } from "./types.js" */

const FIRST_PART = "xor";

/** @type {Start} */
const start = await (await fetch("start.json")).json();
const language = find("select", "language");
const loading = find("p", "loading");

/** @param {string} name */
function openPart(name) {
  const { code, data, notation, general } = start.parts[name];
  const table = start.tables[data];
  status.isTraining = false;
  run(code, {
    ...BLANK,
    language: state.language,
    part: name,
    code,
    dataSet: data,
    table,
    notation,
    general,
  });
}

/** Opens the state that the address holds. Its code waits for Run, unless it is our own. */
async function openAddress() {
  forgetPendingSave();
  const text = location.hash.slice(1);
  const linked = await unpack(text).catch(() => null);
  if (!linked) {
    if (!state.code || !text) openPart(FIRST_PART);
    if (text) tell(find("p", "page-problem"), "broken link");
    return false;
  }
  Object.assign(state, linked);
  forbid("from a link");
  if (Object.values(start.parts).some(({ code }) => code === linked.code)) run(linked.code, linked);
  schedule("load");
  return true;
}

listeners.progress = (bytes) => {
  const [done, all] = [bytes, start.bytes].map((count) => Math.round(count / 1e6));
  const bar = /** @type {HTMLProgressElement} */ (loading.lastElementChild);
  loading.hidden = false;
  bar.value = (0.9 * bytes) / start.bytes; // Starting Python takes the rest.
  tell(find("span", "loading-text"), bytes < start.bytes ? "downloading" : "starting", {
    done,
    all,
  });
};
listeners.ready = () => (loading.hidden = true);
listeners.crashed = (text, wasReady) => {
  forbid(wasReady ? "crashed" : "stopped");
  if (wasReady) return restart();
  loading.hidden = true;
  tell(find("p", "page-problem"), "cannot start", { text });
};

const partButtons = Object.keys(start.parts).map((name) => {
  const button = tell(make("button", { value: name }), `part ${name}`);
  button.onclick = async () => {
    // The Back button then returns to the visitor's work.
    history.replaceState(null, "", await saveInAddress());
    history.pushState(null, "", location.href);
    openPart(name);
  };
  return button;
});
find("nav", "parts").append(...partButtons);
offerDataSets(start.tables);

language.onchange = () => {
  update({ language: language.value });
  schedule("rules", "picture", "findings", "lesson", "exercise");
};

onChange(() => {
  language.value = state.language;
  for (const button of partButtons) button.ariaPressed = String(button.value === state.part);
  tell(find("p", "about"), Object.hasOwn(start.parts, state.part) ? `about ${state.part}` : "");
  for (const button of document.querySelectorAll("button[data-live]")) {
    button.toggleAttribute("disabled", !status.isLive);
  }
  // What an earlier model left on the page is faded, so that nobody takes it for the present one's.
  const isFirstScreen = !loading.hidden && status.allowedCode !== null;
  document.body.classList.toggle("stale", !status.isLive && !isFirstScreen);
});

/** @param {boolean} isDark */
function setTheme(isDark) {
  document.documentElement.className = isDark ? "dark" : "light";
  find("button", "theme").ariaPressed = String(isDark);
}
const darkness = matchMedia("(prefers-color-scheme: dark)");
setTheme(darkness.matches);
darkness.onchange = () => {
  setTheme(darkness.matches);
  update();
};
find("button", "theme").onclick = () => {
  setTheme(document.documentElement.className !== "dark");
  update();
};

state.language = navigator.language.startsWith("es") ? "es" : "en";
translate(state.language);
restart();
// Until the next save, two entries of the history are equal, so Back gives no hashchange.
window.onpopstate = openAddress;
if (!(await openAddress())) {
  const { controls, view, rules, sketch } = start.previews[state.language];
  Object.assign(status, { controls, view });
  showSections(find("div", "rules"), rules);
  showPicture("picture", sketch);
  update();
}
