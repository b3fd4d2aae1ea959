// The two small charts. Both have a logarithmic scale, on which a vanishing size stays visible.
import { Axes, COLOURS, ticks } from "./canvas.js";
import { find } from "./dom.js";

const SMALLEST = -12; // The scale ends at this power of ten.

/** @param {number} size */
const power = (size) => Math.max(Math.log10(size), SMALLEST);

/**
 * @param {string} id
 * @param {number[]} across
 * @param {number[]} sizes
 * @param {number} decades The least that the scale spans.
 */
function logarithmicAxes(id, across, sizes, decades) {
  const powers = sizes.filter((size) => size > 0).map(power);
  const high = Math.ceil(powers.length ? Math.max(...powers) : 0);
  const low = Math.floor(Math.min(...powers.map((x) => x - 0.1), high - decades));
  const axes = new Axes(find("canvas", id), [across, [low, high]]);
  const name = (/** @type {number} */ x) => (Math.abs(x) < 3 ? String(10 ** x) : `1e${x}`);
  axes.labelUp(ticks([low, high], 4, 1), (x) => name(x).replace("-", "−"));
  return axes;
}

/** @param {[number, number][]} losses Each is an epoch and its loss. */
export function drawLosses(losses) {
  const epochs = [0, Math.max(10, losses.at(-1)?.[0] ?? 0)];
  const axes = logarithmicAxes(
    "losses",
    epochs,
    losses.map(([, loss]) => loss),
    1,
  );
  axes.labelAcross(ticks(epochs, 2.5, 1));
  const floor = axes.bounds[1][0];
  const points = losses.map(([epoch, loss]) => [epoch, loss > 0 ? power(loss) : floor]);
  axes.line(points, COLOURS[0], 2);
  for (const [epoch, height] of points.slice(-1)) {
    axes.pen.fillStyle = COLOURS[0];
    axes.pen.beginPath();
    axes.pen.arc(axes.x(epoch), axes.y(height), 3, 0, 2 * Math.PI);
    axes.pen.fill();
  }
}

/** @param {(number | null)[]} sizes One for each layer. A size that is not finite is null. */
export function drawGradients(sizes) {
  const layers = [0.5, Math.max(sizes.length, 1) + 0.5];
  const axes = logarithmicAxes("gradients", layers, sizes.map(Number), 3);
  axes.labelAcross(ticks(layers, 8, 1));
  const [width, bottom] = [(0.65 * axes.width) / sizes.length, axes.top + axes.height];
  sizes.forEach((size, at) => {
    if (!size) return axes.write(size === 0 ? "0" : "∞", axes.x(at + 1), bottom - axes.em);
    const top = axes.y(power(size));
    axes.pen.fillStyle = COLOURS[4];
    axes.pen.fillRect(axes.x(at + 1) - width / 2, top, width, bottom - top);
  });
}
