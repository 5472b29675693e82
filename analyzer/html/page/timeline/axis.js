// The axis of time, and above it a strip of the whole run that shows where the timeline is zoomed to.
import { penFor } from "../dom.js";
import { momentText } from "../words.js";
import { narrowestWindow } from "./window.js";

export const overviewHeight = 10;
const axisHeight = 30;
const leastTickDistance = 100;

/** @param {HTMLCanvasElement} canvas @param {import("./scene.js").Scene} scene @param {{from: number, to: number}} range */
export function drawAxis(canvas, scene, range) {
    const { start, end } = scene.model.profile;
    const pen = penFor(canvas, scene.width, axisHeight);
    /** @param {number} from @param {number} to @param {string} colour @param {number} inset */
    const markOverview = (from, to, colour, inset) => {
        const scale = scene.width / (end - start);
        const width = Math.max((to - from) * scale, 3);
        pen.fillStyle = scene.colour(colour);
        pen.fillRect(Math.min((from - start) * scale, scene.width - width), inset, width, overviewHeight - 2 * inset);
    };
    markOverview(start, end, "line", 4);
    if (scene.right - scene.left < end - start) markOverview(scene.left, scene.right, "faint", 2);
    if (range.to > range.from) {
        markOverview(range.from, range.to, "accent", 4);
        const [x, width] = scene.extent(range.from, range.to);
        pen.fillStyle = scene.colour("chosen");
        if (width >= 0) pen.fillRect(x, overviewHeight, width, axisHeight);
    }

    const least = Math.max(leastTickDistance * scene.perPixel, narrowestWindow(scene.model.profile) / 20);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
    pen.fillStyle = scene.colour("faint");
    for (let time = Math.ceil(scene.left / step) * step; time <= scene.right; time += step) {
        const [x, text] = [Math.round(scene.xOf(time)), momentText(time, step)];
        pen.fillRect(x, overviewHeight + 3, 1, axisHeight);
        if (x + 4 + pen.measureText(text).width <= scene.width)
            pen.fillText(text, x + 4, (overviewHeight + axisHeight) / 2);
    }
}
