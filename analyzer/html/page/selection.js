// Weighs the call tree by the samples in the chosen event, thread and range of time.
import { secondsText } from "./dom.js";

/** @typedef {import("./payload.js").Profile} Profile */

/** The call tree's shape. Node 0 is the root, and a parent has a lower id than its children. */
export class Shape {
    /** @param {Profile} profile */
    constructor(profile) {
        const count = profile.nodeFrame.length;
        this.frame = Int32Array.from(profile.nodeFrame);
        this.parent = new Int32Array(count).fill(-1);
        this.firstChild = new Int32Array(count).fill(-1);
        this.sibling = new Int32Array(count).fill(-1);
        for (let node = count - 1; node > 0; --node) {
            const parent = (this.parent[node] = node - profile.nodeParentBack[node]);
            this.sibling[node] = this.firstChild[parent];
            this.firstChild[parent] = node;
        }
        /** Whether no caller is the same function. Only these count towards its total. */
        this.isOutermost = new Uint8Array(count);
        const onStack = new Int32Array(profile.names.length);
        for (let node = count > 0 ? 0 : -1; node >= 0;) {
            this.isOutermost[node] = onStack[this.frame[node]]++ === 0 ? 1 : 0;
            let next = this.firstChild[node];
            for (; next < 0 && node >= 0; node = this.parent[node]) {
                --onStack[this.frame[node]];
                next = this.sibling[node];
            }
            node = next;
        }
    }
}

export class Selection {
    /**
     * @param {Profile} profile @param {Shape} shape @param {import("./payload.js").Choice} choice
     * @param {number} thread -1 for all.
     * @param {number} firstBin @param {number} endBin
     */
    constructor(profile, shape, choice, thread, firstBin, endBin) {
        this.profile = profile;
        this.shape = shape;
        this.choice = choice;
        this.byStack = new Float64Array(profile.stackNode.length);
        /** By thread and bin, whatever thread and range are chosen. */
        this.activity = new Float64Array(profile.threads.length * profile.bins);
        this.byThread = new Float64Array(profile.threads.length);
        this.scope = { thread, firstBin, endBin };
        this.addCells(thread, firstBin, endBin);

        this.self = new Float64Array(shape.frame.length);
        this.byStack.forEach((weight, stack) => (this.self[profile.stackNode[stack]] += weight));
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

    /** @param {number} thread @param {number} firstBin @param {number} endBin */
    addCells(thread, firstBin, endBin) {
        const { runBin, runThread, runSeries, runLength, cellStackStep, cellWeight, bins } = this.profile;
        for (let run = 0, first = 0; run < runBin.length; first += runLength[run++]) {
            if (!this.choice.series.includes(runSeries[run])) continue;
            const isChosen =
                runBin[run] >= firstBin && runBin[run] < endBin && (thread < 0 || thread === runThread[run]);
            let sum = 0;
            for (let cell = first, stack = 0; cell < first + runLength[run]; ++cell) {
                stack += cellStackStep[cell];
                sum += cellWeight[cell];
                if (isChosen) this.byStack[stack] += cellWeight[cell];
            }
            this.activity[runThread[run] * bins + runBin[run]] += sum;
            if (isChosen) this.byThread[runThread[run]] += sum;
        }
    }

    /** The same thread and range, in another event. @param {import("./payload.js").Choice} choice */
    reweighed(choice) {
        const { thread, firstBin, endBin } = this.scope;
        return new Selection(this.profile, this.shape, choice, thread, firstBin, endBin);
    }

    /** @param {number} weight */
    text(weight) {
        return this.choice.isTime ? secondsText(weight) : weight.toLocaleString("en-US");
    }

    /** The chosen function, or else the hottest. @param {number} chosen */
    frameOr(chosen) {
        if (chosen > 0 && chosen < this.frameSelf.length) return chosen;
        return this.frameSelf.reduce((best, weight, frame) => (weight > this.frameSelf[best] ? frame : best), 0);
    }
}
