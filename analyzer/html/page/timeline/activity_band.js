// What a thread or a group weighs over time: bars from afar, and single samples from close by.
import { labelBox } from "../flame.js";
import { rowsNear, threadStates } from "../tracks.js";
import { amountText, counted, lengthText } from "../words.js";
import { columnsOf, drawLayers } from "./columns.js";
import { bestOf, reaches } from "./scene.js";

/**
 * @typedef {import("./scene.js").Scene} Scene
 * @typedef {import("../strands.js").Strand} Strand
 * @typedef {import("../tracks.js").SampleTrack} SampleTrack
 */

const narrowestSampleBox = 5;

/** Waits and tasks can be found whatever is weighed. @param {import("../model.js").Model} model @param {import("../payload.js").Choice} choice @param {number} lane */
export function searchedTracks(model, choice, lane) {
    return model.samples[lane].filter((track) => track.isWait || choice.series.includes(track.series));
}

/** @param {Scene} scene @param {SampleTrack} track */
function weightsOf({ choice }, track) {
    return choice.countsSamples ? track.count : track.weight;
}

/** @param {Scene} scene @param {Strand} strand */
function layersOf(scene, strand) {
    return scene.keep(strand, () => {
        const tracks = scene.model.tracksOf(strand.lanes, scene.choice);
        const layers = threadStates.flatMap((kind) => {
            const sources = tracks
                .filter((track) => track.kind === kind)
                .map((track) => ({ track, weights: weightsOf(scene, track) }));
            const colour = scene.colour(kind === "running" ? "heat" : kind);
            return sources.length === 0 ? [] : [{ colour, columns: columnsOf(scene, sources) }];
        });
        let highest = 0;
        for (let x = 0; x < scene.width; ++x) {
            let sum = 0;
            for (const { columns } of layers) sum += columns[x];
            highest = Math.max(highest, sum);
        }
        return { layers, highest };
    });
}

export class ActivityBand {
    height = 18;

    /**
     * @param {Strand} strand
     * @param {import("./scene.js").Band | null} states Of its thread; it says more of a wait than its sample does.
     * @param {() => Strand[]} peers Those in sight that share its scale.
     */
    constructor(strand, states, peers) {
        this.strand = strand;
        this.states = states;
        this.peers = peers;
    }

    /** @param {CanvasRenderingContext2D} pen @param {Scene} scene @param {number} top */
    draw(pen, scene, top) {
        const { layers, highest } = layersOf(scene, this.strand);
        const isThread = this.strand.lanes.length === 1 && !scene.model.profile.lanes[this.strand.lanes[0]].isShared;
        // A thread's time fills the band when it is all of the time.
        let full = isThread ? scene.perPixel : Math.max(highest, scene.perPixel);
        if (scene.choice.unit !== "time")
            full = Math.max(highest, ...(isThread ? this.peers() : []).map((peer) => layersOf(scene, peer).highest));
        drawLayers(pen, layers, full, top + 1, this.height - 1);
        if (scene.search) this.drawMatches(pen, scene, scene.search, full, top);
        if (isThread && scene.choice.unit === "time" && scene.model.profile.step === 0) {
            for (const track of scene.model.tracksOf(this.strand.lanes, scene.choice)) {
                if (track.longest >= narrowestSampleBox * scene.perPixel) this.drawSamples(pen, scene, track, top + 1);
            }
        }
    }

    /** A tint wherever anything matches, and a bar of how much. @param {CanvasRenderingContext2D} pen @param {Scene} scene @param {import("../search.js").Search} search @param {number} full @param {number} top */
    drawMatches(pen, scene, search, full, top) {
        const { model, choice } = scene;
        const [weighed, others] = scene.keep(this, () => {
            const { lanes } = this.strand;
            const only = search.stacks;
            const chosen = model.tracksOf(lanes, choice);
            const waits = lanes.flatMap((lane) =>
                searchedTracks(model, choice, lane).filter((track) => !choice.series.includes(track.series)),
            );
            const tasks = this.strand.children.length > 0 ? lanes.flatMap((lane) => model.spans[lane].named) : [];
            return [
                columnsOf(
                    scene,
                    chosen.map((track) => ({ track, weights: weightsOf(scene, track), only })),
                ),
                columnsOf(scene, [
                    ...waits.map((track) => ({ track, only })),
                    ...tasks.map((track) => ({ track, only: search.labels })),
                ]),
            ];
        });
        const colour = scene.colour("found");
        // Three pixels wide, so that a single sample of a long run is seen.
        const isLit = (/** @type {number} */ x) => weighed[x] > 0 || others[x] > 0;
        const lit = weighed.map((_, x) => Number(isLit(x - 1) || isLit(x) || isLit(x + 1)));
        pen.globalAlpha = 0.35;
        drawLayers(pen, [{ colour, columns: lit }], 1, top + 1, this.height - 1);
        pen.globalAlpha = 1;
        drawLayers(pen, [{ colour, columns: lit }], 1, top + 1, 3);
        drawLayers(pen, [{ colour, columns: weighed }], full, top + 1, this.height - 1);
    }

    /** A box a sample, and a name for each run of them in one function. @param {CanvasRenderingContext2D} pen @param {Scene} scene @param {SampleTrack} track @param {number} top */
    drawSamples(pen, scene, track, top) {
        const { profile, shape, functions } = scene.model;
        /** @type {{frame: number, x: number, end: number}[]} */
        const runs = [];
        for (let [row, last] = rowsNear(track, scene.left, scene.right); row < last; ++row) {
            if (track.weight[row] < narrowestSampleBox * scene.perPixel) continue;
            const [x, width] = scene.extent(track.start[row], track.end[row]);
            if (width <= 0) continue;
            const frame = shape.frame[profile.stackNode[track.item[row]]];
            pen.fillStyle = track.isWait ? "#b9c6d8" : functions.colourOf(frame);
            if (track.kind === "runnable") pen.fillStyle = "#eb9a94";
            if (scene.search?.stacks[track.item[row]]) pen.fillStyle = scene.colour("found");
            pen.fillRect(x, top, width + 0.5, this.height - 1);
            const run = runs.at(-1);
            const goesOn = run?.frame === frame && x <= run.end + width / 2;
            if (goesOn) run.end = Math.max(run.end, x + width);
            else runs.push({ frame, x, end: x + width });
            // Within a run, a notch below the name parts the samples.
            const notch = goesOn ? 3 : this.height - 1;
            pen.fillStyle = scene.colour("page");
            pen.fillRect(Math.round(x), top + this.height - 1 - notch, 1, notch);
        }
        runs.forEach(({ frame, x, end }, index) => {
            const width = Math.min(end, runs[index + 1]?.x ?? end) - x;
            labelBox(pen, functions.shown[frame], x, top + this.height / 2, width);
        });
    }

    /** @param {Scene} scene @param {number} time */
    pointAt(scene, time) {
        const tracks = scene.model
            .tracksOf(this.strand.lanes, scene.choice)
            .filter((track) => !(this.states && track.isWait));
        const isMatch = (/** @type {{track: SampleTrack, row: number}} */ { track, row }) =>
            scene.search?.stacks[track.item[row]];
        const [under, near] = reaches.map((reach) => scene.rowsAt(tracks, time, reach));
        const samples = [under.filter(isMatch), near.filter(isMatch), under].find((rows) => rows.length > 0);
        if (samples) return describeSamples(scene, samples, Boolean(isMatch(samples[0])));
        return this.states?.pointAt(scene, time) ?? (near.length > 0 ? describeSamples(scene, near, false) : null);
    }
}

/** @param {Scene} scene @param {{track: SampleTrack, row: number}[]} samples Some. @param {boolean} areMatches */
export function describeSamples(scene, samples, areMatches) {
    const { choice, model } = scene;
    /** @type {Map<number, number>} */
    const byNode = new Map();
    let [count, whole, from, to] = [0, 0, Infinity, 0];
    for (const { track, row } of samples) {
        const node = model.profile.stackNode[track.item[row]];
        const weight = weightsOf(scene, track)[row];
        byNode.set(node, (byNode.get(node) ?? 0) + weight);
        [count, whole] = [count + track.count[row], whole + weight];
        [from, to] = [Math.min(from, track.start[row]), Math.max(to, track.end[row])];
    }
    const [node, heaviest] = /** @type {[number, number]} */ (bestOf([...byNode], ([, weight]) => weight));
    const text = (/** @type {number} */ weight) =>
        choice.unit === "time" ? lengthText(weight) : amountText(weight, choice.unit);
    const amount = choice.countsSamples ? "" : `: ${text(whole)} of ${choice.label}`;
    const title = counted(count, areMatches ? "matching sample" : "sample") + amount;
    const lines =
        byNode.size === 1 ? [] : [`The heaviest of ${counted(byNode.size, "stack")} here, with ${text(heaviest)}:`];
    return { title, lines, from, to, node };
}
