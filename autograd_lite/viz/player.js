"use strict";

const SECONDS_A_STEP = 1.6;
const SMALLEST_TEXT = 12.2; // px. A picture that would need less is cropped to the step's part.
const LARGEST_TEXT = 22;
// What to try in turn until the lines fit: sizes in px, and what is left out at those sizes.
const FITTINGS = [
  [[30, 27, 24, 22, 20, 18, 17, 16], ""],
  [[26, 23, 20, 18, 16], "no-working"],
  [[15, 14, 13, 12], "no-working"],
  [[14, 13, 12, 11, 10, 9, 8, 7], "no-working no-remark"],
];

const byId = (id) => document.getElementById(id);
const part = (id) => byId(id) ?? byId(`a_${id}`); // Graphviz's id for a cell
const { figures, steps } = JSON.parse(byId("story").textContent);
const frame = byId("picture");
const last = steps.length - 1;
let current = 0;
let timer = null;
let shown = null; // the figure in the frame

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function show(number) {
  current = Math.max(0, Math.min(last, number));
  const step = steps[current];
  if (shown?.index !== step.figure) load(step.figure);

  // Going through all the steps, the last first, is what makes going back exact.
  for (let at = last; at >= 0; at--) {
    if (steps[at].figure !== step.figure) continue;
    for (const id of steps[at].uncovers) part(id).classList.toggle("covered", at > current);
  }
  for (const lit of frame.querySelectorAll(".focus")) lit.classList.remove("focus");
  for (const id of step.focus) part(id).classList.add("focus");
  frame.classList.toggle("lit", step.focus.length > 0);

  byId("title").textContent = step.title;
  byId("lines").replaceChildren(...step.lines.map(paragraph));
  byId("slider").value = current;
  byId("slider").setAttribute("aria-valuetext", step.title);
  byId("count").textContent = `${current + 1} / ${steps.length}`;
  fitLines();
  aimAt(step.focus.map(part).filter((x) => x.matches(".node")));
}

function load(index) {
  const { svg, keys, notes } = figures[index];
  frame.innerHTML = svg;
  const root = frame.firstElementChild;
  const { width, height } = root.viewBox.baseVal;
  const camera = document.createElementNS(root.namespaceURI, "g");
  camera.append(...root.children);
  root.append(camera);
  root.removeAttribute("viewBox");
  const sizes = [...root.querySelectorAll("text")].map((x) => Number(x.getAttribute("font-size")));
  shown = { index, camera, width, height, text: Math.min(...sizes) };

  const chips = Object.entries(keys).map(([text, colour]) =>
    element("span", { className: "key", style: `background: ${colour}` }, text),
  );
  byId("legend").replaceChildren(...chips, " " + notes.join(" "));
}

function paragraph({ text, pieces }) {
  const spans = pieces.map(([className, mathml]) => element("span", { className }, ...wrappable(mathml)));
  const made = element("p", {}, ...spans);
  made.setAttribute("role", "math");
  made.setAttribute("aria-label", text);
  return made;
}

/** Browsers never break a <math>, so start a new one at each sign and each word. */
function wrappable(mathml) {
  const whole = element("div", { innerHTML: `<math>${mathml}</math>` }).firstChild;
  const chunks = [];
  for (const child of [...whole.children]) {
    const follows = chunks.at(-1)?.lastChild;
    if (!follows || child.matches("[form=infix]") || follows.textContent.endsWith("\xa0")) {
      chunks.push(whole.cloneNode());
    }
    chunks.at(-1).append(child);
  }
  return chunks;
}

function fitLines() {
  const [lines, panel] = [byId("lines"), byId("panel")];
  const room = panel.getBoundingClientRect();
  for (const [sizes, className] of FITTINGS) {
    for (const size of sizes.filter((x) => x <= Math.max(20, room.width / 30))) {
      Object.assign(lines, { className, style: `font-size: ${size}px` });
      const boxes = [lines, ...lines.querySelectorAll("math > *")].map((x) => x.getBoundingClientRect());
      const isInside = boxes.every((x) => x.right <= room.right - 4 && x.bottom <= room.bottom - 4);
      if (isInside && panel.scrollHeight <= panel.clientHeight) return;
    }
  }
}

function aimAt(nodes) {
  const { camera, width, height, text } = shown;
  const fitting = () => Math.min(frame.clientWidth / width, frame.clientHeight / height);
  byId("hint").hidden = true;
  const isCropped = fitting() < SMALLEST_TEXT / text;
  byId("hint").hidden = !isCropped;
  frame.classList.toggle("cropped", isCropped);
  const isClose = isCropped && !frame.classList.contains("whole");
  const scale = isClose ? (SMALLEST_TEXT + 1) / text : Math.min(fitting(), LARGEST_TEXT / text);

  // Graphviz draws upwards from the bottom left.
  const boxes = nodes.map((x) => x.getBBox());
  const middle = (start, length) =>
    (Math.min(...boxes.map((x) => x[start])) + Math.max(...boxes.map((x) => x[start] + x[length]))) / 2;
  const offset = (room, length, centre) =>
    length * scale <= room || !boxes.length
      ? (room - length * scale) / 2
      : Math.max(room - length * scale, Math.min(0, room / 2 - centre * scale));
  const x = offset(frame.clientWidth, width, middle("x", "width"));
  const y = offset(frame.clientHeight, height, height + middle("y", "height"));
  camera.classList.toggle("moving", camera.style.scale === String(Number(scale.toFixed(4))));
  Object.assign(camera.style, { scale: scale.toFixed(4), translate: `${x}px ${y}px` });
}

function pause() {
  clearInterval(timer);
  timer = null;
  byId("play").textContent = byId("play").dataset.play;
}

function play() {
  clearInterval(timer);
  byId("play").textContent = byId("play").dataset.pause;
  const wait = (SECONDS_A_STEP * 1000) / byId("speed").value;
  timer = setInterval(() => (current < last ? show(current + 1) : pause()), wait);
}

function go(number) {
  pause();
  show(number);
}

byId("slider").max = last;
byId("slider").oninput = (event) => go(Number(event.target.value));
byId("back").onclick = () => go(current - 1);
byId("next").onclick = () => go(current + 1);
byId("speed").onchange = () => timer !== null && play();
byId("theme").onclick = () => document.documentElement.classList.toggle("dark");
byId("play").onclick = () => {
  if (timer !== null) return pause();
  show(current === last ? 0 : current + 1);
  play();
};
frame.onclick = () => {
  frame.classList.toggle("whole");
  show(current);
};

// A presenter's remote sends Space and PageDown, wherever the focus is. Enter presses a button.
document.onkeydown = (event) => {
  const [before, after] = [current - 1, current + 1];
  const targets = { ArrowLeft: before, PageUp: before, ArrowRight: after, PageDown: after };
  const target = { ...targets, " ": event.shiftKey ? before : after, Home: 0, End: last }[event.key];
  if (target === undefined || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault(); // or a focused control would take a second step
  go(target);
};
document.onkeyup = (event) => event.key === " " && event.preventDefault();

const darkness = matchMedia("(prefers-color-scheme: dark)");
darkness.onchange = () => document.documentElement.classList.toggle("dark", darkness.matches);
darkness.onchange();
window.onresize = () => show(current);
show(0);
