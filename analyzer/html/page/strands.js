// The threads, grouped by process and rank. A strand is any of these: what can be chosen, and has a row of the timeline.

/**
 * @typedef {import("./payload.js").LaneNames} LaneNames
 * @typedef {{key: string, name: string, lanes: number[], children: Strand[], parent: Strand | null, depth: number}} Strand
 */

/** The key and name of each strand that holds the lane, the outermost first. @param {LaneNames} lane */
function levelsOf({ rank, pid, process, tid, name, isShared }) {
    const levels = rank < 0 ? [] : [[`rank${rank}`, `rank ${rank}`]];
    if (isShared) return [...levels, ["others", name]];
    // What is no thread, such as a device's queue, has a tid of 0.
    const own = tid === 0 ? [`row${name}`, name] : [`tid${tid}`, `${name} (${tid})`];
    return [...levels, [`pid${pid}`, `${process} (pid ${pid})`], own];
}

export class Strands {
    /** @param {LaneNames[]} lanes In the order in which they should be shown. */
    constructor(lanes) {
        this.lanes = lanes;
        /** @type {Strand} */
        this.root = { key: "", name: "All threads", lanes: [...lanes.keys()], children: [], parent: null, depth: 0 };
        this.byKey = new Map([["", this.root]]);
        /** By lane, the keys of the strands that hold it. */
        this.keys = lanes.map((lane, number) => this.add(lane, number));
        /** Each before those that it holds. @type {Strand[]} */
        this.all = [];
        this.settle(this.root);
    }

    /** @param {LaneNames} lane @param {number} number */
    add(lane, number) {
        let parent = this.root;
        return levelsOf(lane).map(([step, name]) => {
            const key = parent.key === "" ? step : `${parent.key}/${step}`;
            const strand = this.byKey.get(key) ?? { key, name, lanes: [], children: [], parent, depth: 0 };
            if (strand.lanes.push(number) === 1) parent.children.push(strand);
            this.byKey.set(key, (parent = strand));
            return key;
        });
    }

    /** A strand and its only child become one. @param {Strand} strand */
    settle(strand) {
        const { rank, process, name, tid } = this.lanes[strand.lanes[0]] ?? {};
        const prefix = strand.key === `rank${rank}` ? `${strand.name}: ` : "";
        for (; strand.children.length === 1; strand.children = strand.children[0].children) {
            const [only] = strand.children;
            this.byKey.set(only.key, strand);
            if (strand === this.root && strand.lanes.length > 1) continue;
            const isRenamed = only.key.endsWith(`tid${tid}`) && name !== process;
            strand.name = prefix + (isRenamed ? `${process}: ${only.name}` : only.name);
        }
        this.all.push(strand);
        for (const child of strand.children)
            this.settle(Object.assign(child, { parent: strand, depth: strand.depth + 1 }));
    }

    /** Everything, for a key that this page does not have. @param {string} key */
    named(key) {
        return this.byKey.get(key) ?? this.root;
    }

    /** @param {number} lane */
    ofLane(lane) {
        return this.named(this.keys[lane].at(-1) ?? "");
    }

    /** The thread, or else the process, or else the rank. @param {import("./payload.js").RowLinks} wanted */
    find({ rank, pid, tid }) {
        /** @param {(lane: LaneNames) => boolean} isIt @param {number} level */
        const search = (isIt, level) => {
            const lane = this.lanes.findIndex((other) => (rank === undefined || other.rank === rank) && isIt(other));
            return lane < 0 ? undefined : this.named(this.keys[lane].at(level) ?? "");
        };
        return (
            search((lane) => !lane.isShared && lane.tid === tid && (pid === undefined || lane.pid === pid), -1) ??
            search((lane) => !lane.isShared && lane.pid === pid, -2) ??
            search(() => rank !== undefined, 0)
        );
    }
}

/** Whether `inner` is that strand, or a part of it. @param {Strand} strand @param {Strand | null} inner */
export function strandHolds(strand, inner) {
    while (inner && inner !== strand) inner = inner.parent;
    return inner === strand;
}
