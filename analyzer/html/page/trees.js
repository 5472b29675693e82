// The trees that the tables and the flame graph show. A branch finds its children only when asked.

/**
 * @typedef {import("./selection.js").Selection} Selection
 * @typedef {{frame: number, weight: number, self: number, children: () => Branch[]}} Branch
 */

/** @template Value @param {() => Value} make */
function once(make) {
    /** @type {Value | undefined} */
    let value;
    return () => (value ??= make());
}

/** @template Value @param {Map<number, Value[]>} groups @param {number} key */
function groupOf(groups, key) {
    const known = groups.get(key) ?? [];
    if (known.length === 0) groups.set(key, known);
    return known;
}

/** What the calls at `nodes` go on to call. @param {Selection} selection @param {number[]} nodes @returns {Branch} */
function calleeBranch(selection, nodes) {
    const { frame, firstChild, sibling } = selection.shape;
    const children = once(() => {
        /** @type {Map<number, number[]>} */
        const groups = new Map();
        for (const node of nodes) {
            for (let child = firstChild[node]; child >= 0; child = sibling[child]) {
                if (selection.total[child] > 0) groupOf(groups, frame[child]).push(child);
            }
        }
        return Array.from(groups.values(), (group) => calleeBranch(selection, group));
    });
    const sumOf = (/** @type {Float64Array} */ weights) => nodes.reduce((sum, node) => sum + weights[node], 0);
    return { frame: frame[nodes[0]], weight: sumOf(selection.total), self: sumOf(selection.self), children };
}

/**
 * Who called the functions at some nodes.
 * @param {Selection} selection
 * @param {number[]} pairs A node, then the weight that reached it, and so on.
 * @returns {Branch}
 */
function callerBranch(selection, pairs) {
    const { frame, parent } = selection.shape;
    const children = once(() => {
        /** @type {Map<number, number[]>} */
        const groups = new Map();
        for (let at = 0; at < pairs.length; at += 2) {
            const caller = parent[pairs[at]];
            if (caller > 0) groupOf(groups, frame[caller]).push(caller, pairs[at + 1]);
        }
        return Array.from(groups.values(), (group) => callerBranch(selection, group));
    });
    let weight = 0;
    for (let at = 1; at < pairs.length; at += 2) weight += pairs[at];
    return { frame: frame[pairs[0]], weight, self: weight, children };
}

/** @template Value @param {(selection: Selection) => Value} make */
function oncePerSelection(make) {
    /** @type {WeakMap<Selection, Value>} */
    const made = new WeakMap();
    return (/** @type {Selection} */ selection) => {
        const value = made.get(selection) ?? make(selection);
        made.set(selection, value);
        return value;
    };
}

export const topDown = oncePerSelection((selection) => calleeBranch(selection, [0]));

/** Its first level is every function with samples, or that called one. */
export const bottomUp = oncePerSelection((selection) => {
    /** @type {Map<number, number[]>} */
    const groups = new Map();
    selection.self.forEach((weight, node) => {
        if (weight > 0) groupOf(groups, selection.shape.frame[node]).push(node, weight);
    });
    const functions = Array.from(groups.values(), (group) => callerBranch(selection, group));
    selection.frameTotal.forEach((weight, frame) => {
        if (weight > 0 && !groups.has(frame)) functions.push({ frame, weight: 0, self: 0, children: () => [] });
    });
    return /** @type {Branch} */ ({ frame: 0, weight: selection.whole, self: 0, children: () => functions });
});

/** Recursion counts once, at the outermost call. @param {Selection} selection @param {number} frame */
export function callersAndCallees(selection, frame) {
    const { shape, total } = selection;
    /** @type {number[]} */
    const nodes = [];
    shape.frame.forEach((other, node) => {
        if (other === frame && shape.isOutermost[node] && total[node] > 0) nodes.push(node);
    });
    return [
        callerBranch(
            selection,
            nodes.flatMap((node) => [node, total[node]]),
        ),
        calleeBranch(selection, nodes),
    ];
}
