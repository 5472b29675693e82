// Finds functions and spans by name.

/**
 * The text as it stands, in any letter case, so that `operator[]` needs no escapes; and then as a regular expression.
 * @param {string} text @returns {((name: string) => boolean)[]}
 */
function testsFor(text) {
    const lower = text.toLowerCase();
    const holdsText = (/** @type {string} */ name) => name.toLowerCase().includes(lower);
    try {
        const expression = new RegExp(text, "i");
        return [holdsText, (name) => expression.test(name)];
    } catch {
        return [holdsText];
    }
}

/**
 * Names count as they are shown. What is hidden of them counts only if nothing else matches.
 * @param {import("./model.js").Model} model @param {string} text
 */
function matchNames({ profile, functions }, text) {
    for (const names of [functions.shown, profile.names]) {
        for (const test of testsFor(text)) {
            const [frames, labels] = [names, profile.labels].map((texts) =>
                Uint8Array.from(texts, (name, id) => Number(id > 0 && test(name))),
            );
            if (frames.includes(1) || labels.includes(1)) return { frames, labels, isHidden: names === profile.names };
        }
    }
    return {
        frames: new Uint8Array(profile.names.length),
        labels: new Uint8Array(profile.labels.length),
        isHidden: false,
    };
}

export class Search {
    /** @param {import("./model.js").Model} model @param {string} text Not empty. */
    constructor(model, text) {
        const { frame, parent } = model.shape;
        const { stackNode } = model.profile;
        const { frames, labels, isHidden } = matchNames(model, text);
        this.text = text;
        this.frames = frames;
        this.labels = labels;
        this.isHidden = isHidden;
        /** By node and by stack: whether it or a caller matches. */
        this.nodes = new Uint8Array(frame.length);
        for (let node = 1; node < frame.length; ++node)
            this.nodes[node] = this.nodes[parent[node]] | frames[frame[node]];
        this.stacks = new Uint8Array(stackNode.length);
        for (let stack = 0; stack < stackNode.length; ++stack) this.stacks[stack] = this.nodes[stackNode[stack]];
        /** @type {WeakMap<import("./selection.js").Selection, Uint8Array>} */
        this.ways = new WeakMap();
    }

    /** By node: whether it matches, or calls a match that has weight. @param {import("./selection.js").Selection} selection */
    waysDown(selection) {
        const { frame, parent } = selection.model.shape;
        let ways = this.ways.get(selection);
        if (ways) return ways;
        this.ways.set(selection, (ways = new Uint8Array(frame.length)));
        for (let node = frame.length - 1; node > 0; --node) {
            if (selection.total[node] > 0) ways[parent[node]] |= ways[node] |= this.frames[frame[node]];
        }
        return ways;
    }

    /** Of the stacks that hold any match. @param {import("./selection.js").Selection} selection */
    weightIn({ self }) {
        let weight = 0;
        for (let node = 0; node < self.length; ++node) weight += self[node] * this.nodes[node];
        return weight;
    }
}
