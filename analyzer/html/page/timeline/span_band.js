// Named spans: tasks, frames, regions, pauses and marks. Those that overlap lie on bands below each other.
import { rowsNear, trackOfRows } from "../tracks.js";
import { capitalized, counted, cutText, lengthText } from "../words.js";
import { bestOf, reaches } from "./scene.js";

/**
 * @typedef {import("./scene.js").Scene} Scene
 * @typedef {import("../tracks.js").Track} Track
 */

const mostSpanLevels = 12;
const longestMarkLabel = 240;
const mostMarkLines = 40;

/** Each span goes on the first level that is free, and on the last if none is. @param {Track} track */
export function spanBands(track) {
    /** @type {{end: number, rows: number[]}[]} */
    const levels = [];
    for (let row = 0; row < track.start.length; ++row) {
        let level = levels.find(({ end }) => end <= track.start[row]) ?? levels[mostSpanLevels - 1];
        if (!level) levels.push((level = { end: 0, rows: [] }));
        level.end = Math.max(level.end, track.end[row]);
        level.rows.push(row);
    }
    return levels.map(({ rows }) => new SpanBand(levels.length === 1 ? track : trackOfRows(track, rows, track.kind)));
}

class SpanBand {
    height = 15;

    /** @param {Track} track */
    constructor(track) {
        this.track = track;
    }

    /** @param {Scene} scene @param {number} row */
    labelOf({ model }, row) {
        return model.profile.labels[this.track.item[row]] || this.track.kind;
    }

    /**
     * Where each span in sight lies. Narrow ones that touch are one piece, of the first row.
     * @param {Scene} scene @param {Uint8Array} [only]
     */
    piecesOf(scene, only) {
        const { start, end, item } = this.track;
        /** @type {{row: number, x: number, end: number, isWide: boolean}[]} */
        const pieces = [];
        for (let [row, last] = rowsNear(this.track, scene.left, scene.right); row < last; ++row) {
            if (end[row] < scene.left || start[row] > scene.right || only?.[item[row]] === 0) continue;
            const x = Math.max(scene.xOf(start[row]), -2);
            const right = Math.min(scene.xOf(end[row]), scene.width + 2);
            const isWide = right - x >= 3;
            const before = pieces[pieces.length - 1];
            if (!isWide && before?.isWide === false && x <= before.end) before.end = Math.max(before.end, right);
            else pieces.push({ row, x, end: Math.max(right, x + 1), isWide });
        }
        return pieces;
    }

    /** @param {CanvasRenderingContext2D} pen @param {Scene} scene @param {number} top */
    draw(pen, scene, top) {
        const { kind } = this.track;
        const [pieces, matches] = scene.keep(this, () => [
            this.piecesOf(scene),
            scene.search ? this.piecesOf(scene, scene.search.labels) : [],
        ]);
        pen.fillStyle = scene.colour(kind === "mark" ? "text" : kind === "pause" ? "line" : "task");
        for (const { x, end, isWide } of pieces) pen.fillRect(x, top + 1, end - x - Number(isWide), this.height - 1);
        pen.fillStyle = scene.colour("found");
        for (const { x, end, isWide } of matches)
            pen.fillRect(isWide ? x : x - 1, top + 1, end - x + (isWide ? -1 : 2), this.height - 1);

        // A label ends where the next span begins.
        pen.fillStyle = kind === "mark" || kind === "pause" ? scene.colour("text") : "#1d1813";
        const letter = pen.measureText("m").width;
        pieces.forEach(({ row, x, end }, index) => {
            const own = kind === "mark" ? x + longestMarkLabel : end;
            const room = Math.min(own, pieces[index + 1]?.x ?? Infinity, scene.width) - Math.max(x, 0) - 6;
            if (room < 3 * letter || (kind === "mark" ? end - x > 1 : !pieces[index].isWide)) return;
            pen.fillText(cutText(this.labelOf(scene, row), Math.floor(room / letter)), Math.max(x, 0) + 4, top + 8.5);
        });
    }

    /** Marks and pauses are of every thread. @param {CanvasRenderingContext2D} pen @param {Scene} scene @param {number} top @param {number} bottom */
    drawAcross(pen, scene, top, bottom) {
        if (this.track.kind !== "mark" && this.track.kind !== "pause") return;
        const pieces = this.piecesOf(scene);
        if (this.track.kind === "mark" && pieces.length > mostMarkLines) return;
        pen.globalAlpha = 0.25;
        pen.fillStyle = scene.colour("faint");
        for (const { x, end } of pieces) pen.fillRect(x, top, end - x, bottom - top);
        pen.globalAlpha = 1;
    }

    /** Of those that share a pixel, a match or the longest. @param {Scene} scene @param {number} time */
    pointAt(scene, time) {
        const { kind, start, end, weight, item } = this.track;
        const [under, near] = reaches.map((reach) => scene.rowsAt([this.track], time, reach));
        const matches = near.filter(({ row }) => scene.search?.labels[item[row]]);
        const isPlain = under.length === 1 && weight[under[0].row] >= 3 * scene.perPixel;
        const spans = isPlain ? under : matches.length > 0 ? matches : near;
        const row = bestOf(spans, (span) => weight[span.row])?.row;
        if (row === undefined) return null;
        const name = `${capitalized(kind)} ${scene.model.profile.labels[item[row]]}`.trim();
        const others = `${kind === "mark" ? "The first" : "The longest"} of ${counted(spans.length, kind)} here.`;
        return {
            title: kind === "mark" ? name : `${name}: ${lengthText(weight[row])}`,
            lines: spans.length > 1 ? [others] : [],
            from: start[row],
            to: end[row],
        };
    }
}
