// Finds functions by name.

/**
 * The text as it stands, in any letter case, so that `operator[]` needs no escapes; or else as a regular expression.
 * @param {string[]} names @param {string} text
 * @returns {boolean[]} By frame.
 */
export function matchNames(names, text) {
    const lower = text.toLowerCase();
    const matches = names.map((name, frame) => text !== "" && frame > 0 && name.toLowerCase().includes(lower));
    if (text === "" || matches.includes(true)) return matches;
    try {
        const expression = new RegExp(text, "i");
        return names.map((name, frame) => frame > 0 && expression.test(name));
    } catch {
        return matches;
    }
}

/** Of the stacks that hold any match. @param {import("./selection.js").Selection} selection @param {boolean[]} matches */
export function matchedWeight(selection, matches) {
    const { frame, parent } = selection.shape;
    const isWithin = new Uint8Array(frame.length);
    let weight = 0;
    for (let node = 1; node < frame.length; ++node) {
        if (!isWithin[parent[node]] && !matches[frame[node]]) continue;
        isWithin[node] = 1;
        weight += selection.self[node];
    }
    return weight;
}
