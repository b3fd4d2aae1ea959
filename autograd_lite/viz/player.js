"use strict";

const SECONDS_A_STEP = 1.6;
const SMALLEST_SCALE = 0.75; // below this the text is too small, so the picture scrolls instead

const byId = (id) => document.getElementById(id);
const { covered, steps } = JSON.parse(byId("story").textContent);
const frame = byId("picture");
const svg = frame.querySelector("svg");
const { width, height } = svg.viewBox.baseVal;
const last = steps.length - 1;
let current = 0;
let timer = null;

function show(number) {
  current = Math.max(0, Math.min(last, number));
  const step = steps[current];

  // Replaying from the start is what makes going back exact.
  const visible = { ...covered };
  for (const { focus } of steps.slice(0, current + 1)) {
    for (const id in focus) visible[id] = Math.max(visible[id], focus[id]);
  }
  for (const id in visible) {
    const texts = byId(id).querySelectorAll("text");
    texts.forEach((text, at) => text.classList.toggle("covered", at >= visible[id]));
    byId(id).classList.toggle("waiting", visible[id] < texts.length);
    byId(id).classList.toggle("focus", id in step.focus);
  }

  byId("title").textContent = step.title;
  byId("lines").replaceChildren(...step.lines.map(paragraph));
  byId("slider").value = current;
  byId("count").textContent = `${current + 1} / ${steps.length}`;
  centre(byId(Object.keys(step.focus)[0]));
}

function paragraph(line) {
  const element = document.createElement("p");
  element.textContent = line;
  element.classList.toggle("continued", line.startsWith("="));
  return element;
}

function centre(element) {
  if (!element) return;
  const inner = element.getBoundingClientRect();
  const outer = frame.getBoundingClientRect();
  frame.scrollBy(
    (inner.left + inner.right - outer.left - outer.right) / 2,
    (inner.top + inner.bottom - outer.top - outer.bottom) / 2,
  );
}

function fit() {
  const fitting = Math.min(frame.offsetWidth / width, frame.offsetHeight / height) * 0.99;
  const scale = Math.max(SMALLEST_SCALE, Math.min(2, fitting));
  svg.style.width = `${width * scale}px`;
  svg.style.height = `${height * scale}px`;
  show(current);
}

function pause() {
  clearInterval(timer);
  timer = null;
  byId("play").textContent = "Play";
}

function play() {
  show(current === last ? 0 : current + 1);
  byId("play").textContent = "Pause";
  timer = setInterval(() => (current < last ? show(current + 1) : pause()), SECONDS_A_STEP * 1000);
}

function go(number) {
  pause();
  show(number);
}

byId("slider").max = last;
byId("slider").oninput = (event) => go(Number(event.target.value));
byId("back").onclick = () => go(current - 1);
byId("next").onclick = () => go(current + 1);
byId("play").onclick = () => (timer === null ? play() : pause());
document.onkeydown = (event) => {
  const target = { ArrowLeft: current - 1, ArrowRight: current + 1, Home: 0, End: last }[event.key];
  if (target === undefined || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault(); // or a focused slider would take a second step
  go(target);
};
document.querySelector("main").classList.toggle("beside", width < 2 * height);
window.onresize = fit;
fit();
