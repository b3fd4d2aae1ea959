// What the three plots share: sharp pixels, the page's colours, and axes.
import { short } from "./dom.js";

/** From Okabe and Ito's palette, which colour-blind readers can tell apart. */
export const COLOURS = [
  "#2b8fd0",
  "#e69f00",
  "#009e73",
  "#cc79a7",
  "#d55e00",
  "#56b4e9",
  "#c9bb1c",
  "#888888",
];

/** A cleared canvas, with a box inside its margins on which values are placed. */
export class Axes {
  /**
   * @param {HTMLCanvasElement} canvas
   * @param {number[][]} bounds The lowest and highest value across, and up.
   * @param {number} lines How many lines of text fit under the box.
   */
  constructor(canvas, bounds, lines = 1) {
    const { color, backgroundColor, borderColor, fontSize, fontFamily } = getComputedStyle(canvas);
    const [width, height, sharpness] = [canvas.clientWidth, canvas.clientHeight, devicePixelRatio];
    [canvas.width, canvas.height] = [width * sharpness, height * sharpness];
    this.pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    this.pen.scale(sharpness, sharpness);
    this.pen.font = `${fontSize} ${fontFamily}`;
    this.pen.fillStyle = backgroundColor;
    this.pen.fillRect(0, 0, width, height);
    this.ink = color;
    this.paper = backgroundColor;
    this.grid = borderColor;
    this.em = parseFloat(fontSize);
    this.bounds = bounds;
    this.left = (2.3 + lines) * this.em;
    this.top = 0.6 * this.em;
    this.width = width - this.left - 0.9 * this.em;
    this.height = height - this.top - (0.3 + 1.15 * lines) * this.em;
  }

  /** @param {number} value */
  x(value) {
    const [low, high] = this.bounds[0];
    return this.left + (this.width * (value - low)) / (high - low);
  }

  /** @param {number} value */
  y(value) {
    const [low, high] = this.bounds[1];
    return this.top + (this.height * (high - value)) / (high - low);
  }

  /**
   * The values at a pixel.
   * @param {number} x
   * @param {number} y
   */
  valuesAt(x, y) {
    const parts = [(x - this.left) / this.width, 1 - (y - this.top) / this.height];
    return this.bounds.map(([low, high], axis) => low + parts[axis] * (high - low));
  }

  /**
   * @param {number[][]} points In values.
   * @param {string} colour
   * @param {number} thickness
   */
  line(points, colour, thickness = 1) {
    Object.assign(this.pen, { strokeStyle: colour, lineWidth: thickness, lineJoin: "round" });
    this.pen.beginPath();
    for (const [across, up] of points) this.pen.lineTo(this.x(across), this.y(up));
    this.pen.stroke();
  }

  /**
   * @param {string} text
   * @param {number} x
   * @param {number} y
   * @param {CanvasTextAlign} textAlign
   */
  write(text, x, y, textAlign = "center") {
    Object.assign(this.pen, { fillStyle: this.ink, textAlign, textBaseline: "middle" });
    this.pen.fillText(text, x, y);
  }

  /**
   * @param {number[]} values
   * @param {(value: number) => string} name
   */
  labelAcross(values, name = exact) {
    for (const value of values) {
      this.write(name(value), this.x(value), this.top + this.height + 0.9 * this.em);
    }
  }

  /**
   * Each value also gets a line of the grid.
   * @param {number[]} values
   * @param {(value: number) => string} name
   */
  labelUp(values, name = exact) {
    for (const value of values) {
      this.line(
        this.bounds[0].map((across) => [across, value]),
        this.grid,
      );
      this.write(name(value), this.left - 0.4 * this.em, this.y(value), "right");
    }
  }
}

/**
 * Years need all four digits, and prices in millions need few.
 * @param {number} value
 */
function exact(value) {
  const text = String(Number(value.toPrecision(12))).replace("-", "−");
  return text.length > 6 && short(value).length < text.length ? short(value) : text;
}

/**
 * Round values between the bounds: at most `most` of them, and at least `least` apart.
 * @param {number[]} bounds
 */
export function ticks([low, high], most = 5, least = 0) {
  const rough = Math.max((high - low) / most, least);
  const decade = 10 ** Math.floor(Math.log10(rough));
  const step = decade * ([1, 2, 5].find((factor) => factor * decade >= rough) ?? 10);
  const first = Math.ceil(low / step);
  const length = Math.min(Math.floor(high / step) - first + 1, most + 1);
  return Array.from({ length }, (_, at) => (first + at) * step);
}
