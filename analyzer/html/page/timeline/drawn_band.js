// One level of the spans that a feature drew: calls, parallel regions, a device's kernels.
import { hashOf } from "../functions.js";
import { rowsNear } from "../tracks.js";
import { counted, cutName, exactLengthText } from "../words.js";
import { bestOf, reaches } from "./scene.js";

/** @typedef {import("./scene.js").Scene} Scene */

// Variables of page.css, in the order of Hue in drawing.h. Without one, the colour comes from the name.
const hueColours = ["", "work", "transfer", "waiting", "together", "other"];

/** Dark text is legible on each. @param {Scene} scene @param {number} stroke */
function strokeColour(scene, stroke) {
    const { profile, drawing } = scene.model;
    const variable = hueColours[profile.strokeHue[stroke]];
    if (variable) return scene.colour(variable);
    return scene.keep(`hue ${profile.strokeLabel[stroke]}`, () => {
        const hash = parseInt(hashOf(drawing.nameOf(stroke).slice(0, 200)), 36);
        return `hsl(${16 + (hash % 29)} 82% ${64 + (hash % 13)}%)`;
    });
}

export class DrawnBand {
    height = 15;

    /** @param {import("../drawing.js").DrawnRow} row @param {import("../drawing.js").Level} level */
    constructor(row, level) {
        this.row = row;
        this.level = level;
    }

    /** Of the narrow spans that begin in one pixel, a match or the longest stands for all. @param {Scene} scene */
    piecesOf(scene) {
        const { start, end, weight, item } = this.level;
        /** @type {{row: number, x: number, width: number, worth: number}[]} */
        const pieces = [];
        for (let [row, last] = rowsNear(this.level, scene.left, scene.right); row < last; ++row) {
            if (end[row] < scene.left || start[row] > scene.right) continue;
            const x = Math.floor(Math.max(scene.xOf(start[row]), -2));
            const width = Math.max(Math.round(Math.min(scene.xOf(end[row]), scene.width + 2)) - x, 1);
            const worth = scene.search?.labels[item[row]] ? Infinity : weight[row];
            const before = pieces[pieces.length - 1];
            if (before?.x !== x || width > 1) pieces.push({ row, x, width, worth });
            else if (before.width === 1 && worth > before.worth) [before.row, before.worth] = [row, worth];
        }
        return pieces;
    }

    /** @param {CanvasRenderingContext2D} pen @param {Scene} scene @param {number} top */
    draw(pen, scene, top) {
        const { stroke } = this.level;
        const pieces = scene.keep(this, () => this.piecesOf(scene));
        for (const { row, x, width } of pieces) {
            pen.fillStyle = strokeColour(scene, stroke[row]);
            pen.fillRect(x, top + 1, width - Number(width > 3), this.height - 1);
        }
        pen.fillStyle = scene.colour("found");
        for (const { x, width, worth } of pieces) {
            if (worth === Infinity) pen.fillRect(x, top + 1, width > 3 ? width - 1 : 3, this.height - 1);
        }
        pen.fillStyle = "#1d1813";
        const letter = pen.measureText("m").width;
        for (const { row, x, width } of pieces) {
            const letters = Math.floor((Math.min(x + width, scene.width) - Math.max(x, 0) - 6) / letter);
            if (letters < 3) continue;
            pen.fillText(cutName(scene.model.drawing.nameOf(stroke[row]), letters), Math.max(x, 0) + 4, top + 8.5);
        }
    }

    /** Of those that share a pixel, a match or the longest. @param {Scene} scene @param {number} time */
    pointAt(scene, time) {
        const { start, end, weight, item, stroke } = this.level;
        const { drawing } = scene.model;
        const [under, near] = reaches.map((reach) => scene.rowsAt([this.level], time, reach));
        const matches = near.filter(({ row }) => scene.search?.labels[item[row]]);
        const isPlain = under.length === 1 && weight[under[0].row] >= 3 * scene.perPixel;
        const spans = isPlain ? under : matches.length > 0 ? matches : near;
        const row = bestOf(spans, (span) => weight[span.row])?.row;
        if (row === undefined) return null;
        const others = spans.length > 1 ? [`The longest of ${counted(spans.length, "span")} here.`] : [];
        return {
            title: `${drawing.nameOf(stroke[row])}: ${exactLengthText(weight[row])}`,
            lines: [...drawing.detailsOf(stroke[row]), ...others],
            from: start[row],
            to: end[row],
        };
    }
}
