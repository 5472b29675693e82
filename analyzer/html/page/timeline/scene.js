// One picture of the timeline: where each moment lies, and what its bands have worked out.
import { themeColour } from "../dom.js";
import { rowsWithin } from "../tracks.js";
import { currentWindow } from "./window.js";

/**
 * @typedef {import("../tracks.js").Track} Track
 * @typedef {{title: string, lines: string[], from: number, to: number, node?: number}} Pointed
 * @typedef {object} Band A strip of a row. A new kind of thing on the timeline is a new band; see rows.js.
 * @property {number} height
 * @property {(pen: CanvasRenderingContext2D, scene: Scene, top: number) => void} draw
 * @property {(scene: Scene, time: number) => Pointed | null} pointAt
 */

/** In pixels. The pointer takes what is under it, or failing that what is near. */
export const reaches = [0.5, 3];

export class Scene {
    /** @param {import("../main.js").Shown} shown @param {number} width */
    constructor({ selection, search }, width) {
        const { left, right } = currentWindow(selection.model.profile);
        this.model = selection.model;
        this.choice = this.model.profile.choices[selection.choice.drawn] ?? selection.choice;
        this.search = search;
        this.width = width;
        this.left = left;
        this.right = right;
        this.perPixel = (right - left) / width;
        /** @type {Map<unknown, unknown>} */
        this.known = new Map();
    }

    /** @param {number} time */
    xOf(time) {
        return (time - this.left) / this.perPixel;
    }

    /** @param {number} x */
    timeAt(x) {
        return this.left + Math.min(Math.max(x, 0), this.width) * this.perPixel;
    }

    /** The left edge and width of a stretch, cut to the picture. @param {number} from @param {number} to */
    extent(from, to) {
        const x = Math.max(this.xOf(from), -2);
        return [x, Math.min(this.xOf(to), this.width + 2) - x];
    }

    /** Works it out once for as long as the picture stays. @template Value @param {unknown} key @param {() => Value} make */
    keep(key, make) {
        if (!this.known.has(key)) this.known.set(key, make());
        return /** @type {Value} */ (this.known.get(key));
    }

    /** @param {string} name */
    colour(name) {
        return this.keep(name, () => themeColour(name));
    }

    /** Within so many pixels of a time. @template {Track} Kind @param {Kind[]} tracks @param {number} time @param {number} reach */
    rowsAt(tracks, time, reach) {
        const [from, to] = [time - reach * this.perPixel, time + reach * this.perPixel];
        return tracks.flatMap((track) => rowsWithin(track, from, to).map((row) => ({ track, row })));
    }
}

/** @template Item @param {Item[]} items @param {(item: Item) => number} worthOf @returns {Item | undefined} */
export function bestOf(items, worthOf) {
    let [best, most] = [items[0], -Infinity];
    for (const item of items) {
        const worth = worthOf(item);
        if (worth > most) [best, most] = [item, worth];
    }
    return best;
}
