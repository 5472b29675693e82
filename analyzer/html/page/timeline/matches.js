// The stretches of time that a search finds, the longest first: one stall among many quick calls of the same name.
import { searchedTracks } from "./activity_band.js";

/** @typedef {{from: number, to: number, lane: number, length: number}} Match Its lane is -1 for no one thread. */

/** Samples of time that follow each other make one stretch. @param {import("../tracks.js").SampleTrack} track @param {Uint8Array} only @param {import("../payload.js").Profile} profile */
function sampleMatches({ time, start, end, item, lane, isWait }, only, { step, waitNotes, stackNote }) {
    /** @type {Match[]} */
    const matches = [];
    for (let row = 0; row < time.length; ++row) {
        if (only[item[row]] === 0) continue;
        // A range holds a single sample of CPU time if it holds that sample's end.
        const isEnd = !isWait && step === 0;
        const to = end[row] + Number(isEnd);
        const last = matches[matches.length - 1];
        if (!isWait && last && start[row] <= last.to + (end[row] - start[row]) / 2) {
            [last.to, last.length] = [to, to - last.from];
            continue;
        }
        const from = isEnd && row > 0 ? Math.min(Math.max(start[row], time[row - 1] + 1), time[row]) : start[row];
        // An estimate is the sum of many short waits.
        matches.push({ from, to, lane, length: waitNotes[stackNote[item[row]]].isEstimated ? 0 : to - from });
    }
    return matches;
}

/** @param {import("../tracks.js").Track} track @param {Uint8Array} only @param {number} lane @returns {Match[]} */
function spanMatches({ start, end, weight, item }, only, lane) {
    const rows = [...item.keys()].filter((row) => only[item[row]] === 1);
    return rows.map((row) => ({ from: start[row], to: end[row], lane, length: weight[row] }));
}

/** @param {import("../model.js").Model} model @param {Uint8Array} only @returns {Match[]} */
function arrowMatches({ profile, drawing: { start, end, firstArrow } }, only) {
    const strokes = [...profile.arrowFrom.keys()].map((arrow) => firstArrow + arrow);
    return strokes
        .filter((stroke) => only[profile.strokeLabel[stroke]] === 1)
        .map((stroke) => ({ from: start[stroke], to: end[stroke], lane: -1, length: end[stroke] - start[stroke] }));
}

/** @param {import("../model.js").Model} model @param {import("../payload.js").Choice} choice @param {import("../search.js").Search} search */
export function longestMatches(model, choice, search) {
    const own = model.spans.flatMap(({ named }, lane) => [
        searchedTracks(model, choice, lane).flatMap((track) => sampleMatches(track, search.stacks, model.profile)),
        [...named, ...model.drawing.ofLane[lane].flatMap(({ levels }) => levels)].flatMap((track) =>
            spanMatches(track, search.labels, lane),
        ),
    ]);
    const shared = model.sharedSpans.named.map((track) => spanMatches(track, search.labels, -1));
    return [...own, ...shared, arrowMatches(model, search.labels)]
        .flat()
        .sort((one, other) => other.length - one.length || one.from - other.from);
}
