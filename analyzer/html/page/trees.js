// The trees that the tables and the flame graph show. A branch finds its children only when asked.

/**
 * @typedef {import("./selection.js").Selection} Selection
 * @typedef {import("./search.js").Search} Search
 * @typedef {{frame: number, weight: number, self: number, children: () => Branch[],
 *            leadsTo: (search: Search) => boolean}} Branch
 *     It leads to a search if it or a branch below it matches.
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
    const { frame, firstChild, sibling } = selection.model.shape;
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
    const leadsTo = (/** @type {Search} */ search) => nodes.some((node) => search.waysDown(selection)[node]);
    return { frame: frame[nodes[0]], weight: sumOf(selection.total), self: sumOf(selection.self), children, leadsTo };
}

/**
 * Who called the functions at some nodes.
 * @param {Selection} selection
 * @param {number[]} pairs A node, then the weight that reached it, and so on.
 * @returns {Branch}
 */
function callerBranch(selection, pairs) {
    const { frame, parent } = selection.model.shape;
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
    const leadsTo = (/** @type {Search} */ search) => pairs.some((node, at) => at % 2 === 0 && search.nodes[node]);
    return { frame: frame[pairs[0]], weight, self: weight, children, leadsTo };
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
        if (weight > 0) groupOf(groups, selection.model.shape.frame[node]).push(node, weight);
    });
    const functions = Array.from(groups.values(), (group) => callerBranch(selection, group));
    selection.frameTotal.forEach((weight, frame) => {
        if (weight === 0 || groups.has(frame)) return;
        functions.push({
            frame,
            weight: 0,
            self: 0,
            children: () => [],
            leadsTo: (search) => search.frames[frame] === 1,
        });
    });
    return /** @type {Branch} */ ({
        frame: 0,
        weight: selection.whole,
        self: 0,
        children: () => functions,
        leadsTo: () => true,
    });
});

/**
 * Of some nodes, those with weight and with no node above them that is among them too and of the same key.
 * @param {Selection} selection @param {(node: number) => boolean} isAmong @param {(node: number) => number} keyOf
 * @returns {Map<number, number[]>} By key.
 */
function outermostByKey({ model, total }, isAmong, keyOf) {
    const { parent } = model.shape;
    // By node, the nearest above it that is among them; 0 for none.
    const above = new Int32Array(parent.length);
    const groups = new Map();
    for (let node = 1; node < parent.length; ++node) {
        above[node] = parent[node] > 0 && isAmong(parent[node]) ? parent[node] : above[parent[node]];
        if (total[node] === 0 || !isAmong(node)) continue;
        let outer = above[node];
        while (outer > 0 && keyOf(outer) !== keyOf(node)) outer = above[outer];
        if (outer === 0) groupOf(groups, keyOf(node)).push(node);
    }
    return groups;
}

/**
 * A stack counts once for each caller and callee that the function has in it, as in `report callers`.
 * @param {Selection} selection @param {number} subject
 */
export function callersAndCallees(selection, subject) {
    const { total } = selection;
    const { frame, parent, isOutermost } = selection.model.shape;
    const isSubject = (/** @type {number} */ node) => frame[node] === subject;
    const calls = [...outermostByKey(selection, isSubject, (node) => frame[parent[node]]).values()].flat();
    const callees = outermostByKey(
        selection,
        (node) => isSubject(parent[node]),
        (node) => frame[node],
    );
    return {
        callers: callerBranch(
            selection,
            calls.flatMap((node) => [node, total[node]]),
        ).children(),
        callees: Array.from(callees.values(), (nodes) => calleeBranch(selection, nodes)),
        isRecursive: calls.some((node) => !isOutermost[node]),
    };
}
