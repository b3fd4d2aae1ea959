// The rules and the picture of the net, both as the library made them.
import { find, make } from "./dom.js";
import { jobs, reporting, schedule } from "./jobs.js";
import { ask } from "./python.js";
import { onChange, reading, state, update } from "./state.js";
import katex from "./vendor/katex/katex.mjs";

/** @import { Section } from "./types.js" */

const sheet = find("div", "rules");
const notation = find("select", "notation");
const OPTIONS = /** @type {const} */ (["steps", "general", "shapes"]);

/**
 * KaTeX builds elements itself. Untrusted, it refuses the commands for links and raw HTML.
 * @param {string} latex
 * @param {HTMLElement} element
 */
export function formula(latex, element = make("span")) {
  katex.render(latex, element, { trust: false, strict: false, throwOnError: false, maxSize: 10 });
  return element;
}

/** @param {string} latex */
function headingOf(latex) {
  const heading = formula(latex, make("h3"));
  // A screen reader's list of headings cannot read MathML.
  heading.ariaLabel = heading.querySelector("math mrow")?.textContent ?? null;
  return heading;
}

/** @param {Section["rows"][number]} row */
function cellsOf([left, right, remark]) {
  const large = (/** @type {string} */ latex) => formula(latex.replaceAll("\\frac", "\\dfrac"));
  const rest = make("span");
  if (right) rest.append(large(`{}${right}`));
  if (remark) rest.append(formula(remark, make("span", { className: "remark" })));
  return [large(left), rest];
}

/**
 * Each row is set apart, so that a long one can break at its signs.
 * @param {HTMLElement} parent
 * @param {Section[]} sections
 */
export function showSections(parent, sections) {
  parent.replaceChildren(
    ...sections.map(({ heading, rows }) =>
      make("section", {}, headingOf(heading), ...rows.flatMap(cellsOf)),
    ),
  );
}

/**
 * No script runs in an image. A data: address also keeps it apart from this site in a new tab.
 * @param {string} id
 * @param {string} svg
 */
export function showPicture(id, svg) {
  find("img", id).src = `data:image/svg+xml;charset=utf-8,${encodeURIComponent(svg)}`;
}

jobs.rules = async () => {
  /** @type {Section[]} */
  let sections = [];
  try {
    sections = await ask("rules", { reading: reading() });
  } finally {
    showSections(sheet, sections); // After a failure, the last model's rules must not stay.
  }
};

jobs.picture = async () => {
  let svg = '<svg xmlns="http://www.w3.org/2000/svg"/>';
  try {
    svg = await ask("sketch", { reading: reading() });
  } finally {
    showPicture("picture", svg);
  }
};

for (const option of OPTIONS) {
  const box = find("input", option);
  box.onchange = () => {
    update({ [option]: box.checked });
    schedule("rules");
  };
}
notation.onchange = () => {
  update({ notation: notation.value, answers: {} });
  schedule("rules", "picture", "lesson", "exercise");
};
find("button", "enlarge").onclick = () =>
  reporting("picture", async () => {
    showPicture("large-picture", await ask("picture", { reading: reading() }));
    find("dialog", "large").showModal();
  });

onChange(() => {
  notation.value = state.notation;
  for (const option of OPTIONS) find("input", option).checked = state[option];
});
