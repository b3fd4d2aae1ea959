// The link, which the address bar always holds, and the files to download.
import { find, make } from "./dom.js";
import { reporting } from "./jobs.js";
import { tell } from "./language.js";
import { pack } from "./link.js";
import { ask } from "./python.js";
import { onChange, reading, state } from "./state.js";

/** @type {(id: string) => () => Promise<Blob | null>} */
const snapshot = (id) => () => new Promise((resolve) => find("canvas", id).toBlob(resolve));

/** @type {Record<string, () => Promise<string | Blob | null>>} */
const EXPORTS = {
  "playground.py": () => ask("script", {}),
  "rules.tex": () => ask("latex", { reading: reading() }),
  "net.svg": () => ask("picture", { reading: reading() }),
  "plot.png": snapshot("plot"),
  "loss.png": snapshot("losses"),
  "gradients.png": snapshot("gradients"),
  "step.html": () => ask("lesson", { reading: reading(), point: state.point }),
};

let timer = 0;
let saves = 0;

/** Writes the state into the address, so that a reload or the Back button loses nothing. */
export async function saveInAddress() {
  const turn = forgetPendingSave();
  const address = new URL(`#${await pack(state)}`, location.href).href;
  if (turn === saves) history.replaceState(null, "", address);
  return address;
}

/** A state that is about to be replaced must not overwrite the address of its successor. */
export function forgetPendingSave() {
  clearTimeout(timer);
  timer = 0;
  return ++saves;
}

onChange(() => {
  timer ||= window.setTimeout(saveInAddress, 400);
  if (find("input", "link").value && document.activeElement?.id !== "share") {
    find("p", "shared").hidden = document.activeElement?.id !== "link";
  }
});

find("button", "share").onclick = async () => {
  const link = find("input", "link");
  link.value = await saveInAddress();
  find("p", "shared").hidden = false;
  try {
    await navigator.clipboard.writeText(link.value);
    tell(find("span", "copied"), "copied");
  } catch {
    link.select(); // Only a secure site may use the clipboard.
    tell(find("span", "copied"), "copy it");
  }
};

for (const [name, contents] of Object.entries(EXPORTS)) {
  const button = tell(make("button"), name);
  button.dataset.live = "";
  button.onclick = () =>
    reporting("export", async () => {
      // With this type, no browser shows the file as a page of this site.
      const file = new Blob([(await contents()) ?? ""], { type: "application/octet-stream" });
      const href = URL.createObjectURL(file);
      make("a", { href, download: name }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    });
  find("div", "exports").append(button);
}
