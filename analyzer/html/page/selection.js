// Weighs the call tree by the samples in the chosen event, threads and range of time.
import { rowsNear } from "./tracks.js";
import { amountText } from "./words.js";

/**
 * @typedef {import("./model.js").Model} Model
 * @typedef {import("./payload.js").Choice} Choice
 * @typedef {import("./strands.js").Strand} Strand
 */

/**
 * A range holds the samples that were taken in it, and the part of each wait that lies in it.
 * @param {import("./tracks.js").SampleTrack} track @param {Choice} choice @param {number} from @param {number} to
 * @param {Float64Array | null} byStack Is added to.
 */
function weighTrack(track, choice, from, to, byStack) {
    const { time, end, item } = track;
    const weights = choice.countsSamples ? track.count : track.weight;
    const isCut = track.isWait && !choice.countsSamples;
    const [first, last] = rowsNear(track, from, to);
    let sum = 0;
    for (let row = first; row < last; ++row) {
        let weight = time[row] >= from && time[row] < to ? weights[row] : 0;
        if (isCut) weight = Math.max(Math.min(end[row], to) - Math.max(time[row], from), 0);
        if (byStack) byStack[item[row]] += weight;
        sum += weight;
    }
    return sum;
}

export class Selection {
    /** @param {Model} model @param {Choice} choice @param {Strand} strand @param {number} from @param {number} to */
    constructor(model, choice, strand, from, to) {
        const { profile, shape } = model;
        this.model = model;
        this.choice = choice;
        this.strand = strand;
        this.from = from;
        this.to = to;
        this.byStack = new Float64Array(profile.stackNode.length);
        this.byLane = this.weighLanes(choice, this.byStack);

        this.self = new Float64Array(shape.frame.length);
        for (let stack = 0; stack < this.byStack.length; ++stack)
            this.self[profile.stackNode[stack]] += this.byStack[stack];
        this.total = this.self.slice();
        this.frameSelf = new Float64Array(profile.names.length);
        this.frameTotal = new Float64Array(profile.names.length);
        for (let node = this.total.length - 1; node > 0; --node) {
            this.total[shape.parent[node]] += this.total[node];
            this.frameSelf[shape.frame[node]] += this.self[node];
            if (shape.isOutermost[node]) this.frameTotal[shape.frame[node]] += this.total[node];
        }
        this.whole = this.total[0] ?? 0;
    }

    /** The same threads and range, by any weight. @param {Choice} choice @param {Float64Array | null} [byStack] */
    weighLanes(choice, byStack = null) {
        const byLane = new Float64Array(this.model.profile.lanes.length);
        const [from, to] = choice.isMoment ? [0, Infinity] : [this.from, this.to];
        for (const track of this.model.tracksOf(this.strand.lanes, choice))
            byLane[track.lane] += weighTrack(track, choice, from, to, byStack);
        return byLane;
    }

    /** @param {number} weight */
    text(weight) {
        return amountText(weight, this.choice.unit);
    }

    /** The function of that key; the hottest for none. @param {string} key */
    frameOr(key) {
        if (key !== "") return this.model.functions.find(key);
        return this.frameSelf.reduce((best, weight, frame) => (weight > this.frameSelf[best] ? frame : best), 0);
    }
}
