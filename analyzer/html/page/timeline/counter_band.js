// A figure that changes over time, such as power or the heap's size. Its scale is the same at every zoom.
import { firstFrom } from "../tracks.js";
import { amountText } from "../words.js";
import { drawLayers } from "./columns.js";
import { bestOf } from "./scene.js";

/** @typedef {import("./scene.js").Scene} Scene */

export class CounterBand {
    height = 30;

    /** @param {import("../payload.js").Counter} counter */
    constructor(counter) {
        this.counter = counter;
        this.highest = counter.values.reduce((/** @type {number} */ most, value) => Math.max(most, value ?? 0), 0);
    }

    /** The highest of the points that hold in a column; -1 for none. @param {Scene} scene @param {number} x */
    pointIn(scene, x) {
        const { times, values } = this.counter;
        const first = Math.max(firstFrom(times, Math.floor(scene.timeAt(x)) + 1) - 1, 0);
        const points = Array.from({ length: firstFrom(times, scene.timeAt(x + 1)) - first }, (_, at) => first + at);
        return bestOf(points, (point) => values[point] ?? -1) ?? -1;
    }

    /** @param {CanvasRenderingContext2D} pen @param {Scene} scene @param {number} top */
    draw(pen, scene, top) {
        const columns = scene.keep(this, () =>
            new Float64Array(scene.width).map((_, x) => this.counter.values[this.pointIn(scene, x)] ?? 0),
        );
        drawLayers(pen, [{ colour: scene.colour("counter"), columns }], this.highest, top + 2, this.height - 2);
    }

    /** @param {Scene} scene @param {number} time */
    pointAt(scene, time) {
        const { name, unit, times, values } = this.counter;
        const point = this.pointIn(scene, Math.floor(scene.xOf(time)));
        if (point < 0) return null;
        const value = values[point];
        const title = `${name}: ${value === null ? "not measured" : amountText(value, unit)}`;
        return { title, lines: [], from: times[point], to: times[point + 1] ?? scene.model.profile.end };
    }
}
