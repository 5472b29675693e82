// What the selected samples weigh on each line, instruction and loop of a listing.

/** `self` is of the samples taken there, with inlined code; `total` adds those in what it calls. */
export class Weights {
    /** @param {number} count */
    constructor(count) {
        this.self = new Float64Array(count);
        this.total = new Float64Array(count);
        this.lastStack = new Int32Array(count).fill(-1);
        /** @type {number | undefined} */
        this.hottestRow = undefined;
    }

    /** A stack counts once, however often it passes. @param {number} row @param {number} stack @param {number} weight @param {boolean} isLeaf */
    add(row, stack, weight, isLeaf) {
        if (this.lastStack[row] === stack) return;
        this.lastStack[row] = stack;
        this.total[row] += weight;
        if (isLeaf) this.self[row] += weight;
    }

    /** The row with the most samples of its own, or failing that in its calls. */
    hottest() {
        const weights = () => (this.self.some((weight) => weight > 0) ? this.self : this.total);
        return (this.hottestRow ??= weights().reduce((best, weight, row, all) => (weight > all[best] ? row : best), 0));
    }
}

/** @param {import("./selection.js").Selection} selection @param {import("./payload.js").Listing} listing */
export function weighListing(selection, listing) {
    const { pathParent, pathSite, stackPath, stackSite } = selection.model.profile;
    const places = new Map(listing.places.map((place) => [place[0], place]));
    const lines = new Weights(listing.lines.length);
    const instructions = new Weights(listing.instructions.length);
    const loops = new Weights(listing.loops.length);

    // By path, its innermost call that lies in this listing.
    const nearest = new Int32Array(pathParent.length);
    for (let path = 1; path < nearest.length; ++path)
        nearest[path] = places.has(pathSite[path]) ? path : nearest[pathParent[path]];

    /** @param {number} site @param {number} stack @param {number} weight @param {boolean} isLeaf */
    const add = (site, stack, weight, isLeaf) => {
        const place = places.get(site);
        if (!place) return;
        const [, instruction, ownLines] = place;
        ownLines.forEach((line, depth) => lines.add(line, stack, weight, isLeaf && depth === 0));
        if (instruction < 0) return;
        instructions.add(instruction, stack, weight, isLeaf);
        for (let loop = listing.instructions[instruction][6]; loop >= 0; loop = listing.loops[loop][0])
            loops.add(loop, stack, weight, isLeaf);
    };
    selection.byStack.forEach((weight, stack) => {
        if (weight === 0) return;
        add(stackSite[stack], stack, weight, true);
        for (let path = nearest[stackPath[stack]]; path > 0; path = nearest[pathParent[path]])
            add(pathSite[path], stack, weight, false);
    });
    return { lines, instructions, loops };
}
