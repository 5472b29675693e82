// What tracks add up to in each column of pixels, and the bars that show it.
import { firstFrom, rowsNear } from "../tracks.js";

/**
 * @typedef {import("./scene.js").Scene} Scene
 * @typedef {{track: import("../tracks.js").Track, weights?: Float64Array, only?: Uint8Array}} Source
 *     `only` is by item.
 */

// With this many rows in each column, to put each wholly in one of them is off by less than a pixel.
const rowsInDenseColumn = 16;
// Not a half, at which a steady share such as one CPU of two would flicker between two heights.
const roundingUp = 0.47;

/** By filter and by weights. @type {WeakMap<object, WeakMap<Float64Array, Float64Array>>} */
const knownRunningSums = new WeakMap();

/** By row, the weight of all before it. @param {Source} source */
function runningSums({ track, weights = track.weight, only }) {
    const byWeights = knownRunningSums.get(only ?? track) ?? new WeakMap();
    knownRunningSums.set(only ?? track, byWeights);
    if (byWeights.has(weights)) return /** @type {Float64Array} */ (byWeights.get(weights));
    const sums = new Float64Array(weights.length + 1);
    const { item } = track;
    for (let row = 0; row < weights.length; ++row)
        sums[row + 1] = sums[row] + (only ? only[item[row]] : 1) * weights[row];
    byWeights.set(weights, sums);
    return sums;
}

/** In a time that the number of rows hardly changes. @param {Scene} scene @param {Source} source @param {Float64Array} sums */
function addDense(scene, source, sums) {
    const before = runningSums(source);
    const { time } = source.track;
    for (let x = 0, first = firstFrom(time, scene.left); x < scene.width; ++x) {
        const end = firstFrom(time, scene.timeAt(x + 1));
        sums[x] += before[end] - before[first];
        first = end;
    }
}

/**
 * Spreads each row's weight evenly over its stretch, in a time that its length does not change.
 * @param {Scene} scene @param {Source} source
 * @param {Float64Array} sums @param {Float64Array} steps How the level changes at each column,
 * @param {Int32Array} opened and how the number of rows that make it does.
 */
function addSpread({ left, right, width, perPixel }, { track, weights = track.weight, only }, sums, steps, opened) {
    const { start, end, item } = track;
    const [first, last] = rowsNear(track, left, right);
    const scale = 1 / perPixel;
    for (let row = first; row < last; ++row) {
        if (only && only[item[row]] === 0) continue;
        const from = (start[row] - left) * scale;
        const to = (end[row] - left) * scale;
        if (to < 0 || from >= width) continue;
        if (from >= 0 && to < (from | 0) + 1) {
            sums[from | 0] += weights[row];
            continue;
        }
        const density = weights[row] / (to - from);
        const begin = Math.max(from, 0);
        const finish = Math.min(to, width);
        sums[begin | 0] -= density * (begin - (begin | 0));
        sums[finish | 0] += density * (finish - (finish | 0));
        steps[begin | 0] += density;
        steps[finish | 0] -= density;
        ++opened[begin | 0];
        --opened[finish | 0];
    }
}

/** @param {Scene} scene @param {Source[]} sources */
export function columnsOf(scene, sources) {
    const { left, right, width, perPixel } = scene;
    const [sums, steps] = [new Float64Array(width + 1), new Float64Array(width + 1)];
    const opened = new Int32Array(width + 1);
    for (const source of sources) {
        const [first, last] = rowsNear(source.track, left, right);
        const isDense =
            last - first > rowsInDenseColumn * width && source.track.longest * rowsInDenseColumn <= perPixel;
        if (isDense) addDense(scene, source, sums);
        else addSpread(scene, source, sums, steps, opened);
    }
    for (let x = 0, level = 0, open = 0; x < width; ++x) {
        open += opened[x];
        // Rounding must not leave a trace where there is nothing.
        level = open === 0 ? 0 : level + steps[x];
        sums[x] += level;
    }
    return sums.subarray(0, width);
}

/**
 * Stacks bars up from the foot of a band. Whatever is not nothing gets a pixel.
 * @param {CanvasRenderingContext2D} pen @param {{colour: string, columns: Float64Array}[]} layers
 * @param {number} full What fills the band. @param {number} top @param {number} height
 */
export function drawLayers(pen, layers, full, top, height) {
    const width = layers[0]?.columns.length ?? 0;
    const [sums, floors] = [new Float64Array(width), new Int32Array(width)];
    for (const { colour, columns } of layers) {
        pen.fillStyle = colour;
        // Neighbours of the same extent are one rectangle.
        for (let x = 0, first = 0, low = 0, high = 0; x <= width; ++x) {
            let [floor, ceiling] = [0, 0];
            if (columns[x] > 0) {
                floor = Math.min(floors[x], height - 1);
                sums[x] += columns[x];
                floors[x] = ceiling = Math.min(
                    Math.max(Math.floor((height * sums[x]) / full + roundingUp), floor + 1),
                    height,
                );
            }
            if (floor === low && ceiling === high) continue;
            if (high > low) pen.fillRect(first, top + height - high, x - first, high - low);
            [first, low, high] = [x, floor, ceiling];
        }
    }
}
