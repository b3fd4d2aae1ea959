"use strict";

/**
 * @typedef {{text: string, pieces: [string, string][]}} Line Each piece has a kind and MathML.
 * @typedef {{figure: number, title: string, focus: string[], lines: Line[], grids: string}} Step
 * @typedef {object} Figure
 * @property {string} svg
 * @property {Record<string, string>} keys The legend's colours, by what they mean.
 * @property {string[]} notes
 * @property {Record<string, number>} appears The step at which each hidden part appears.
 */

const SECONDS_A_STEP = 1.6;
const SMALLEST_TEXT = 12.2; // px. A picture that would need less is cropped to the step's part.
const LARGEST_TEXT = 22;
const LINE_SIZES = [30, 27, 24, 22, 20, 18, 17, 16, 15]; // px
const NARROW_LINE_SIZES = [15, 14, 13, 12, 11, 10, 9, 8]; // These are for a matrix that is too wide.

const byId = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** A part of the picture. Graphviz puts "a_" before the id of a cell. */
const part = (/** @type {string} */ id) => /** @type {Element} */ (byId(id) ?? byId(`a_${id}`));
/** @type {{figures: Figure[], steps: Step[]}} */
const { figures, steps } = JSON.parse(byId("story").textContent ?? "");
const frame = byId("picture");
const panel = byId("panel");
const slider = /** @type {HTMLInputElement} */ (byId("slider"));
const speed = /** @type {HTMLSelectElement} */ (byId("speed"));
const last = steps.length - 1;
const hasGrids = steps.some((step) => step.grids);
let current = 0;
/** @type {ReturnType<typeof setInterval> | undefined} */
let timer;
let shown = load(steps[0].figure);

/**
 * @param {string} tag
 * @param {object} properties
 * @param {(Node | string)[]} children
 */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** @param {number} number */
function show(number) {
  current = Math.max(0, Math.min(last, number));
  const step = steps[current];
  if (shown.index !== step.figure) shown = load(step.figure);

  for (const [id, first] of Object.entries(figures[step.figure].appears)) {
    part(id).classList.toggle("covered", first > current);
  }
  for (const lit of frame.querySelectorAll(".focus")) lit.classList.remove("focus");
  for (const id of step.focus) part(id).classList.add("focus");
  frame.classList.toggle("lit", step.focus.length > 0);

  byId("title").textContent = step.title;
  byId("grids").innerHTML = step.grids;
  slider.value = String(current);
  slider.setAttribute("aria-valuetext", step.title);
  byId("count").textContent = `${current + 1} / ${steps.length}`;
  fitLines(step);
  aimAt(/** @type {SVGGElement[]} */ (step.focus.map(part).filter((x) => x.matches(".node"))));
}

/** @param {number} index */
function load(index) {
  const { svg, keys, notes } = figures[index];
  frame.innerHTML = svg;
  const root = /** @type {SVGSVGElement} */ (frame.firstElementChild);
  const { width, height } = root.viewBox.baseVal;
  const camera = document.createElementNS("http://www.w3.org/2000/svg", "g");
  camera.append(...root.children);
  root.append(camera);
  root.removeAttribute("viewBox");
  const texts = [...root.querySelectorAll("text")];
  const fontSize = Math.min(...texts.map((x) => Number(x.getAttribute("font-size"))));

  const chips = Object.entries(keys).map(([text, colour]) =>
    element("span", { className: "key", style: `background: ${colour}` }, text),
  );
  byId("legend").replaceChildren(...chips, " " + notes.join(" "));
  return { index, camera, width, height, texts, fontSize };
}

/**
 * Set the lines as large as they fit. Nothing is ever left out: first the panel grows, then
 * brackets may break across rows, and at last the panel scrolls and says so.
 * @param {Step} step
 */
function fitLines({ lines, grids }) {
  const notes = lines.filter((line) => grids && line.pieces[0][0] === "words"); // Grids come first.
  const working = byId("working");
  const fitsAcross = () => {
    const edge = working.getBoundingClientRect().right + 1;
    const pieces = [...working.querySelectorAll("math > *, table")];
    return pieces.every((x) => x.getBoundingClientRect().right <= edge);
  };
  const fitsWholly = () => panel.scrollHeight <= panel.clientHeight && fitsAcross();
  /** @type {(sizes: number[], fits: () => boolean) => boolean} */
  const trySizes = (sizes, fits) => {
    const fitsAt = (/** @type {number} */ at) => {
      working.style.fontSize = `${sizes[at]}px`;
      return fits();
    };
    // Each try lays the lines out again, which is slow, so the search halves the sizes.
    let [low, high] = [0, sizes.length - 1];
    if (!fitsAt(high)) return false;
    while (low < high) {
      const middle = Math.floor((low + high) / 2);
      if (fitsAt(middle)) high = middle;
      else low = middle + 1;
    }
    return fitsAt(high);
  };
  /** @type {(isTall: boolean, breaksBrackets: boolean) => boolean} */
  const tryLayout = (isTall, breaksBrackets) => {
    panel.classList.toggle("tall", isTall);
    const set = (/** @type {Line[]} */ some) => some.map((x) => paragraph(x, breaksBrackets));
    byId("lines").replaceChildren(...set(lines.filter((line) => !notes.includes(line))));
    byId("notes").replaceChildren(...set(notes));
    const largest = Math.max(20, panel.clientWidth / (hasGrids ? 50 : 30));
    const sizes = LINE_SIZES.filter((size) => size <= largest);
    return trySizes(sizes, fitsWholly);
  };

  byId("more").hidden = true;
  const fits = tryLayout(hasGrids, false) || (!hasGrids && tryLayout(true, false));
  if (!fits && !fitsAcross() && !tryLayout(hasGrids, true)) {
    trySizes(NARROW_LINE_SIZES, fitsAcross);
    if (!fitsWholly()) panel.classList.add("tall");
  }
  panel.scrollTop = 0;
  markWhatIsBelow();
}

function markWhatIsBelow() {
  byId("more").hidden = panel.scrollTop + panel.clientHeight >= panel.scrollHeight - 4;
}

/**
 * @param {Line} line
 * @param {boolean} breaksBrackets
 */
function paragraph({ text, pieces }, breaksBrackets) {
  const spans = pieces.map(([className, mathml]) =>
    element("span", { className }, ...wrappable(mathml, breaksBrackets)),
  );
  const made = element("p", {}, ...spans);
  made.setAttribute("role", "math");
  made.setAttribute("aria-label", text);
  return made;
}

/**
 * Browsers never break a <math>, so start a new one at each sign and each word.
 * @param {string} mathml
 * @param {boolean} breaksBrackets
 */
function wrappable(mathml, breaksBrackets) {
  const whole = element("div", { innerHTML: `<math>${mathml}</math>` }).children[0];
  if (breaksBrackets) flatten(whole);
  const isOfNumbers = !whole.querySelector("mtable, mfrac");
  const chunks = [];
  for (const child of [...whole.children]) {
    const before = chunks.at(-1)?.lastChild?.textContent;
    const staysWhole = child.textContent === "·" && isOfNumbers; // as in 0.5 · 2
    const isASign = child.matches("[form=infix]") && !staysWhole;
    const isAPause = child.matches("mspace, msubsup:has(> mo)") || before === ",";
    if (before === undefined || isASign || before?.endsWith("\xa0") || (breaksBrackets && isAPause)) {
      chunks.push(whole.cloneNode());
    }
    chunks[chunks.length - 1].appendChild(child);
  }
  return chunks;
}

/**
 * Bring the signs within brackets, fractions and powers up to the top, where a row can break.
 * @param {Element} math
 */
function flatten(math) {
  for (;;) {
    const group = [...math.children].find(
      (x) => x.matches(":is(mrow, mfrac, msup):has([form=infix]), mrow:not(:has(mtable))"),
    );
    if (!group) return;
    const [first, second] = [...group.children].map((x) => x.outerHTML);
    if (group.matches("mfrac")) {
      const [open, close] = ["(", ")"].map((x) => `<mo stretchy="false">${x}</mo>`);
      group.outerHTML = `${open}${first}${close}<mo form="infix">/</mo>${open}${second}${close}`;
    } else if (group.matches("msup") && group.children[0].querySelector("[form=infix]")) {
      group.outerHTML = `${first}<msup><mspace height="0.7em"></mspace>${second}</msup>`;
    } else if (group.matches("msup")) {
      for (const sign of group.querySelectorAll("[form=infix]")) sign.removeAttribute("form");
    } else {
      group.replaceWith(...group.children);
    }
  }
}

/**
 * Show the whole picture if its text can then be read, and otherwise the part around these nodes.
 * @param {SVGGElement[]} nodes
 */
function aimAt(nodes) {
  const { camera, width, height, texts, fontSize } = shown;
  const fitting = () => Math.min(frame.clientWidth / width, frame.clientHeight / height);
  byId("hint").hidden = true;
  const isCropped = fitting() < SMALLEST_TEXT / fontSize;
  byId("hint").hidden = !isCropped;
  frame.classList.toggle("cropped", isCropped);

  const boxes = nodes.map(boxOf);
  let scale = Math.min(fitting(), LARGEST_TEXT / fontSize);
  if (isCropped && !frame.classList.contains("whole")) {
    const firstWidth = boxes.length ? boxes[0].x[1] - boxes[0].x[0] : 1;
    scale = Math.min(SMALLEST_TEXT / fontSize, frame.clientWidth / firstWidth);
  }
  const x = offset(frame.clientWidth, width, scale, boxes.map((box) => box.x));
  const y = offset(frame.clientHeight, height, scale, boxes.map((box) => box.y));
  camera.classList.toggle("moving", camera.style.scale === String(Number(scale.toFixed(4))));
  Object.assign(camera.style, { scale: scale.toFixed(4), translate: `${x}px ${y}px` });

  // Half of a number would be read as another number, so a text that the edge cuts is hidden.
  /** @type {(span: number[], shift: number, room: number) => boolean} */
  const isCut = ([start, end], shift, room) =>
    [0, room].some((edge) => shift + start * scale < edge - 1 && edge + 1 < shift + end * scale);
  const [across, down] = [frame.clientWidth, frame.clientHeight];
  texts.map(boxOf).forEach((box, at) => {
    texts[at].classList.toggle("cut", isCut(box.x, x, across) || isCut(box.y, y, down));
  });
}

/**
 * Where a part starts and ends along each direction, from the picture's top left corner.
 * @param {SVGGraphicsElement} drawn
 */
function boxOf(drawn) {
  const graph = /** @type {SVGGElement} */ (shown.camera.querySelector(".graph"));
  const { e: left, f: top } = graph.transform.baseVal.consolidate()?.matrix ?? new DOMMatrix();
  const { x, y, width, height } = drawn.getBBox();
  return { x: [left + x, left + x + width], y: [top + y, top + y + height] };
}

/**
 * How far to move the picture along one direction. The spans are centred, if the first one then
 * stays in view.
 * @param {number} room
 * @param {number} length
 * @param {number} scale
 * @param {number[][]} spans
 */
function offset(room, length, scale, spans) {
  if (length * scale <= room) return (room - length * scale) / 2;
  if (!spans.length) return room - length * scale; // The end is where the results are.
  const centre = (Math.min(...spans.flat()) + Math.max(...spans.flat())) / 2;
  const [start, end] = spans[0].map((x) => x * scale);
  const wanted = Math.max(-start, Math.min(room - end, room / 2 - centre * scale));
  return Math.max(room - length * scale, Math.min(0, wanted));
}

function pause() {
  clearInterval(timer);
  timer = undefined;
  byId("play").textContent = byId("play").dataset.play ?? "";
}

function play() {
  clearInterval(timer);
  byId("play").textContent = byId("play").dataset.pause ?? "";
  const wait = (SECONDS_A_STEP * 1000) / Number(speed.value);
  timer = setInterval(() => (current < last ? showAndKeep(current + 1) : pause()), wait);
}

/**
 * The step goes into the address, so that a reload or a link comes back to it.
 * @param {number} number
 */
function showAndKeep(number) {
  show(number);
  try {
    history.replaceState(null, "", `${location.href.split("#")[0]}#${current + 1}`);
  } catch {
    // A sandboxed frame may not change its address. The page works without it.
  }
}

function showTheKeptStep() {
  show((parseInt(location.hash.slice(1), 10) || 1) - 1);
}

/** @param {number} number */
function go(number) {
  pause();
  showAndKeep(number);
}

slider.max = String(last);
slider.oninput = () => go(Number(slider.value));
speed.onchange = () => timer !== undefined && play();
panel.onscroll = markWhatIsBelow;
byId("back").onclick = () => go(current - 1);
byId("next").onclick = () => go(current + 1);
byId("theme").onclick = () => document.documentElement.classList.toggle("dark");
byId("play").onclick = () => {
  if (timer !== undefined) return pause();
  showAndKeep(current === last ? 0 : current + 1);
  play();
};
frame.onclick = () => {
  frame.classList.toggle("whole");
  show(current);
};

// A presenter's remote sends PageDown or an arrow, and those work wherever the focus is.
document.onkeydown = (event) => {
  const [before, after] = [current - 1, current + 1];
  /** @type {Record<string, number | undefined>} */
  const targets = { ArrowLeft: before, PageUp: before, ArrowRight: after, PageDown: after };
  Object.assign(targets, { Home: 0, End: last });
  if (event.shiftKey) targets[" "] = before;
  else if (!document.activeElement?.matches("button, select")) targets[" "] = after;
  const target = targets[event.key];
  if (target === undefined || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault(); // Otherwise a control that has the focus would take a second step.
  go(target);
};
document.onkeyup = (event) => {
  if (event.key === " " && event.shiftKey) event.preventDefault();
};

const darkness = matchMedia("(prefers-color-scheme: dark)");
const followTheSystem = () => document.documentElement.classList.toggle("dark", darkness.matches);
darkness.onchange = followTheSystem;
followTheSystem();
window.onresize = () => show(current);
window.onhashchange = showTheKeptStep;
showTheKeptStep();
