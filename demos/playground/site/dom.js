// Small helpers for the document. Text always goes in as text, and never as HTML.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} id
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function find(tag, id) {
  const found = document.querySelector(`${tag}#${id}`);
  if (!found) throw new Error(`The page has no ${tag}#${id}.`);
  return /** @type {HTMLElementTagNameMap[Tag]} */ (found);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function make(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/**
 * Replaces the children. A keyboard's focus moves to the new control that has the same id.
 * @param {HTMLElement} parent
 * @param {Node[]} children
 */
export function refill(parent, children) {
  const focused = parent.contains(document.activeElement) ? document.activeElement : null;
  parent.replaceChildren(...children);
  if (!focused) return;
  const next = document.getElementById(focused.id) ?? parent.querySelector(":enabled");
  if (next instanceof HTMLElement) next.focus({ preventScroll: true });
}

/**
 * Three significant digits, with a true minus sign.
 * @param {number} number
 */
export function short(number) {
  const isExtreme = number !== 0 && (Math.abs(number) < 1e-3 || Math.abs(number) >= 1e6);
  const rounded = Number(number.toPrecision(3));
  return (isExtreme ? rounded.toExponential() : String(rounded)).replaceAll("-", "−");
}
