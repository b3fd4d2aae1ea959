"""The playground in headless Chromium, from a local server: its size, start, rules and frames.

Each round opens the site in a new browser, with nothing cached. The page's own clock times it.
"""

import os
import shutil
import statistics
import threading
from pathlib import Path

from demos.playground import build

SITE = Path(os.environ.get("PLAYGROUND_SITE", build.PROJECT / "build" / "playground"))
ROUNDS = 5

# Ready means that Python has made the model, its rules and its first loss, and waits for more.
READY = """() => document.querySelector("#loss-value").title
  && document.querySelector("#reading").ariaBusy === "false" && performance.now() / 1000"""

# From a click on "Add layer" until the browser has painted the new rules.
NEW_RULES = """() => new Promise((resolve) => {
  const start = performance.now();
  const painted = () => setTimeout(() => resolve(performance.now() - start));
  new MutationObserver(() => requestAnimationFrame(painted))
    .observe(document.querySelector("#rules"), { childList: true });
  document.querySelector("#add-layer").click();
})"""

# For five seconds of training: the painted frames that show a new epoch, and the longest wait
# between two paints, during which the page could not have answered a click.
TRAINING = """async () => {
  document.querySelector("#train").click();
  const start = performance.now();
  let [frames, longest, last, shown] = [0, 0, start, "0"];
  while (last - start < 5000) {
    await new Promise(requestAnimationFrame);
    const [now, epoch] = [performance.now(), document.querySelector("#epoch").textContent];
    frames += epoch !== shown;
    [longest, last, shown] = [Math.max(longest, now - last), now, epoch];
  }
  document.querySelector("#train").click();
  return [(1000 * frames) / (last - start), longest];
}"""


def one_visit(playwright, chromium: str, address: str) -> dict[str, float]:
    with playwright.chromium.launch(executable_path=chromium) as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 720})
        page.goto(address)
        while not (ready := page.evaluate(READY)):
            page.wait_for_timeout(50)
        frames, longest = page.evaluate(TRAINING)
        waits = []
        for _ in range(3):
            page.wait_for_selector("#reading[aria-busy=false]")
            waits.append(page.evaluate(NEW_RULES))
    return {
        "ready, in s": ready,
        "new rules, slowest of three, in ms": max(waits),
        "frames a second while XOR trains": frames,
        "longest wait between paints, in ms": longest,
    }


def main() -> None:
    print(f"\n{__doc__.splitlines()[0]}")
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    if not (chromium and (SITE / "index.html").exists()):
        print("  It needs Chromium, and `python demos/playground/build.py build/playground`.")
        return
    from playwright.sync_api import sync_playwright

    with build.server_of(SITE) as server, sync_playwright() as playwright:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/"
        visits = [one_visit(playwright, chromium, address) for _ in range(ROUNDS)]
        server.shutdown()
    size = sum(path.stat().st_size for path in SITE.rglob("*") if path.is_file())
    print(f"  {'size, in MB':36}{size / 1e6:7.1f}")
    for name in visits[0]:
        found = [visit[name] for visit in visits]
        print(f"  {name:36}{statistics.median(found):7.1f}  ({min(found):.1f} to {max(found):.1f})")


if __name__ == "__main__":
    main()
