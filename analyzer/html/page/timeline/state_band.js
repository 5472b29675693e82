// When a thread ran, stood in line for a CPU, and was blocked; and in which call.
import { rowsWithin, threadStates } from "../tracks.js";
import { capitalized, lengthText } from "../words.js";
import { columnsOf, drawLayers } from "./columns.js";
import { bestOf } from "./scene.js";

/**
 * @typedef {import("./scene.js").Scene} Scene
 * @typedef {{track: import("../tracks.js").Track, row: number}} TrackRow
 */

// The collector adds up the waits of a stack that are this brief, and times the sum up to this much earlier.
const longestBriefWait = 1000;
const briefWaitsWindow = 20_000;
const stateReach = 2;

/** @param {TrackRow} stretch */
function timesOf({ track, row }) {
    return { from: track.start[row], to: track.end[row] };
}

export class StateBand {
    height = 8;

    /** @param {import("../model.js").Model} model @param {number} lane */
    constructor(model, lane) {
        const { states } = model.spans[lane];
        this.tracks = threadStates.flatMap((kind) => states.filter((track) => track.kind === kind));
        this.waits = model.samples[lane].filter((track) => track.isWait);
    }

    /** @param {CanvasRenderingContext2D} pen @param {Scene} scene @param {number} top */
    draw(pen, scene, top) {
        const layers = scene.keep(this, () =>
            this.tracks.map((track) => ({ colour: scene.colour(track.kind), columns: columnsOf(scene, [{ track }]) })),
        );
        drawLayers(pen, layers, scene.perPixel, top + 1, this.height - 1);
    }

    /** The sample that has the stretch's stack: the one most like it. @param {TrackRow} stretch */
    waitOf(stretch) {
        const { from, to } = timesOf(stretch);
        const waits = this.waits
            .filter((track) => track.kind === stretch.track.kind)
            .flatMap((track) => rowsWithin(track, from - briefWaitsWindow, to - 1).map((row) => ({ track, row })));
        return bestOf(waits, (wait) => {
            const own = timesOf(wait);
            return (
                (Math.min(to, own.to) - Math.max(from, own.from)) / (Math.max(to, own.to) - Math.min(from, own.from))
            );
        });
    }

    /** From afar, a wait goes before the running around it. @param {Scene} scene @param {number} time @returns {import("./scene.js").Pointed | null} */
    pointAt(scene, time) {
        const stretch = bestOf(scene.rowsAt(this.tracks, time, stateReach), ({ track, row }) =>
            track.kind === "running" ? -1 / (1 + track.weight[row]) : track.weight[row],
        );
        if (!stretch) return null;
        const { kind, weight, item } = stretch.track;
        let { from, to } = timesOf(stretch);
        const isSum = item[stretch.row] !== 0;
        const lines = isSum ? ["The thread changed its state too often here to keep each change."] : [];
        const titleOf = () =>
            `${capitalized(kind)} for ${isSum ? `${lengthText(weight[stretch.row])} of ` : ""}${lengthText(to - from)}`;
        const wait = this.waitOf(stretch);
        if (!wait) return { title: titleOf(), lines, from, to };

        const { waitNotes, stackNote, stackNode } = scene.model.profile;
        const stack = wait.track.item[wait.row];
        const { text, isEstimated } = waitNotes[stackNote[stack]];
        const own = timesOf(wait);
        const isSingle = !isEstimated && wait.track.count[wait.row] === 1;
        const holdsIt = isSingle && !isSum && own.from <= from + 2 && own.to >= to - 2;
        // The ends of a long wait may lie in windows that were added up. Its sample has all of it.
        if (holdsIt && to - from > longestBriefWait) ({ from, to } = own);
        if (text !== "") lines.push(text);
        if (!holdsIt) lines.push("The stack is an estimate: that of a wait nearby.");
        return { title: titleOf(), lines, from, to, node: stackNode[stack] };
    }
}
