// What is worked out from the profile once, whatever is chosen.
import { Drawing } from "./drawing.js";
import { Functions } from "./functions.js";
import { Strands } from "./strands.js";
import { sampleTracks, spanTracks } from "./tracks.js";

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
        this.depth = new Int32Array(count);
        for (let node = 1; node < count; ++node) this.depth[node] = this.depth[this.parent[node]] + 1;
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

    /** Its frames, the innermost first. @param {number} node */
    stackOf(node) {
        const frames = [];
        for (; node > 0; node = this.parent[node]) frames.push(this.frame[node]);
        return frames;
    }
}

export class Model {
    /** @param {Profile} profile */
    constructor(profile) {
        this.profile = profile;
        this.shape = new Shape(profile);
        this.functions = new Functions(profile);
        this.strands = new Strands(profile.lanes);
        /** By lane. */
        this.samples = sampleTracks(profile);
        const [shared, ...own] = spanTracks(profile);
        /** Marks, pauses, frames and the like, which are of no one thread. */
        this.sharedSpans = shared;
        /** By lane. */
        this.spans = own;
        this.drawing = new Drawing(profile);
    }

    /** @param {number[]} lanes @param {import("./payload.js").Choice} choice */
    tracksOf(lanes, choice) {
        return lanes.flatMap((lane) => this.samples[lane].filter((track) => choice.series.includes(track.series)));
    }
}
