// Puts the page's words into the chosen language.
import { WORDS } from "./words.js";

export const LANGUAGES = ["en", "es"];

/**
 * @param {string} key A text that is no key of words.js comes back as it is.
 * @param {Record<string, string | number>} values What fills the sentence's {gaps}.
 */
export function say(key, values = {}) {
  const language = document.documentElement.lang;
  if (!Object.hasOwn(WORDS, key)) return key;
  const sentence = WORDS[key][LANGUAGES.indexOf(language)];
  return sentence.replace(/\{(\w+)\}/g, (_, gap) => values[gap]?.toLocaleString(language) ?? "");
}

/**
 * Gives the element a text that follows the language from now on. No key empties it.
 * @template {HTMLElement} Kind
 * @param {Kind} element
 * @param {string} key
 * @param {Record<string, string | number>} values
 */
export function tell(element, key, values = {}) {
  Object.assign(element.dataset, { say: key, values: JSON.stringify(values) });
  const line = values.errorLine ? say("at line", { line: values.errorLine }) : "";
  const text = line + say(key, values);
  if (element.textContent !== text) element.textContent = text;
  return element;
}

/** @param {string} language */
export function translate(language) {
  document.documentElement.lang = language;
  document.title = `autograd-lite ${say("playground")}`;
  for (const element of document.querySelectorAll("[data-say], [data-label]")) {
    if (!(element instanceof HTMLElement)) continue;
    const { say: key, values, label } = element.dataset;
    if (key) tell(element, key, JSON.parse(values ?? "{}"));
    if (label) element.ariaLabel = say(label);
  }
}
