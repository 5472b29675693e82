// The stretch of time that the timeline is zoomed to. It is apart from the chosen range, so no view follows it.
import { state } from "../state.js";

/** @typedef {import("../payload.js").Profile} Profile */

/** Samples are timed to the microsecond, and what features draw to the nanosecond. @param {Profile} profile */
export function narrowestWindow({ drawnRows }) {
    return drawnRows.length > 0 ? 0.1 : 20;
}

/** As the state holds it: moved into the run. @param {Profile} profile @param {number} left @param {number} right */
export function fitWindow(profile, left, right) {
    const { start, end } = profile;
    const length = Math.max(right - left, narrowestWindow(profile));
    if (length >= end - start) return { left: 0, right: 0 };
    const from = Math.min(Math.max(left, start), end - length);
    const scale = 2000 / narrowestWindow(profile);
    return { left: Math.round(scale * from) / scale, right: Math.round(scale * (from + length)) / scale };
}

/** @param {Profile} profile */
export function currentWindow(profile) {
    const { left, right } =
        state.right > state.left ? fitWindow(profile, state.left, state.right) : { left: 0, right: 0 };
    return right > left ? { left, right } : { left: profile.start, right: profile.end };
}

/** With some room on both sides. @param {Profile} profile @param {number} from @param {number} to */
export function windowAround(profile, from, to) {
    const room = to > from ? (to - from) / 2 : 500;
    return fitWindow(profile, from - room, to + room);
}

/** `at` stays where it is. @param {Profile} profile @param {number} factor @param {number} at */
export function zoomedWindow(profile, factor, at) {
    const { left, right } = currentWindow(profile);
    const scale = Math.max(factor, narrowestWindow(profile) / (right - left));
    return fitWindow(profile, at - (at - left) * scale, at + (right - at) * scale);
}

/** The range that holds these times, in whole steps where samples were added up. @param {Profile} profile @param {number} from @param {number} to */
export function fitRange({ step }, from, to) {
    const unit = Math.max(step, 1);
    const first = Math.floor(from / unit);
    return { from: first * unit, to: Math.max(Math.ceil(to / unit), first + 1) * unit };
}

/** Chooses a range, and zooms to it. @param {Profile} profile @param {number} from @param {number} to */
export function rangeAndWindow(profile, from, to) {
    return { ...fitRange(profile, from, to), ...windowAround(profile, from, to) };
}
