// Samples and spans as tracks: rows in order of time, each with a stretch of time and a weight.

/**
 * `item` is a sample's stack, or a span's label. `time` is the order, and lies in the stretch. `kind` is a state of
 * a thread, or a span's kind.
 * @typedef {{kind: string, time: Float64Array, start: Float64Array, end: Float64Array, weight: Float64Array,
 *            item: Float64Array, longest: number}} Track
 * @typedef {Track & {lane: number, series: number, count: Float64Array, isWait: boolean}} SampleTrack
 * @typedef {import("./payload.js").Profile} Profile
 */

export const threadStates = ["running", "runnable", "blocked"];

/** The first row whose time is not before `time`. @param {ArrayLike<number>} times @param {number} time */
export function firstFrom(times, time) {
    let [low, high] = [0, times.length];
    while (low < high) {
        const middle = (low + high) >>> 1;
        if (times[middle] < time) low = middle + 1;
        else high = middle;
    }
    return low;
}

/** The first and the end of the rows that may reach into a range. @param {Track} track @param {number} from @param {number} to */
export function rowsNear({ time, longest }, from, to) {
    return [firstFrom(time, from - longest), firstFrom(time, to + longest + 1)];
}

/** The rows that do. @param {Track} track @param {number} from @param {number} to */
export function rowsWithin(track, from, to) {
    const rows = [];
    for (let [row, end] = rowsNear(track, from, to); row < end; ++row) {
        if (track.end[row] >= from && track.start[row] <= to) rows.push(row);
    }
    return rows;
}

/** @param {Float64Array} gaps Become the times. */
function addUp(gaps) {
    for (let row = 1; row < gaps.length; ++row) gaps[row] += gaps[row - 1];
    return gaps;
}

/** @param {Float64Array} start @param {Float64Array} end */
function longestOf(start, end) {
    let longest = 0;
    for (let row = 0; row < start.length; ++row) longest = Math.max(longest, end[row] - start[row]);
    return longest;
}

/** @param {Float64Array} time @param {Float64Array} lengths @param {number} sign */
function shifted(time, lengths, sign) {
    const moved = new Float64Array(time.length);
    for (let row = 0; row < time.length; ++row) moved[row] = time[row] + sign * lengths[row];
    return moved;
}

/**
 * A wait is timed at its start, and a sample of CPU time at its end. Any other sample is a moment. Samples that
 * were added up fill their step.
 * @param {Profile} profile @returns {SampleTrack[][]} By lane.
 */
export function sampleTracks(profile) {
    const tracks = profile.lanes.map(() => /** @type {SampleTrack[]} */ ([]));
    let first = 0;
    profile.trackLength.forEach((length, index) => {
        const [time, item, weight, count] = [
            profile.sampleGap,
            profile.sampleStack,
            profile.sampleWeight,
            profile.sampleCount,
        ].map((column) => column.subarray(first, first + length));
        first += length;
        const [lane, series] = [profile.trackLane[index], profile.trackSeries[index]];
        const { state: kind, isTime } = profile.series[series];
        const isWait = kind !== "running";
        let [start, end] = [addUp(time), time];
        if (isWait) end = shifted(time, weight, 1);
        else if (profile.step > 0) end = time.map((from) => from + profile.step);
        else if (isTime) start = shifted(time, weight, -1);
        const longest = longestOf(start, end);
        tracks[lane].push({ kind, lane, series, isWait, time, start, end, weight, count, item, longest });
    });
    return tracks;
}

/** @param {Track} track @param {number[]} rows @param {string} kind @returns {Track} */
export function trackOfRows(track, rows, kind) {
    const [start, end, weight, item] = [track.start, track.end, track.weight, track.item].map((column) =>
        Float64Array.from(rows, (row) => column[row]),
    );
    return { kind, time: start, start, end, weight, item, longest: longestOf(start, end) };
}

/**
 * A thread that changes its state very often has one span for the sum of each state in a window, in the order of
 * threadStates and with an item of 1. Their order there means nothing, so each is spread over the whole window.
 * @param {Track[]} states
 */
function spreadSums(states) {
    const sums = states.flatMap((track, order) =>
        [...track.item.keys()].filter((row) => track.item[row] !== 0).map((row) => ({ track, order, row })),
    );
    sums.sort((one, other) => one.track.start[one.row] - other.track.start[other.row]);
    for (let first = 0, next = 1; first < sums.length; first = next++) {
        const from = sums[first].track.start[sums[first].row];
        let to = sums[first].track.end[sums[first].row];
        for (; sums[next]?.order > sums[next - 1].order && sums[next].track.start[sums[next].row] <= to; ++next)
            to = sums[next].track.end[sums[next].row];
        for (const { track, row } of sums.slice(first, next)) [track.start[row], track.end[row]] = [from, to];
    }
    for (const track of states) track.longest = longestOf(track.start, track.end);
}

/** @param {Profile} profile @returns {{states: Track[], named: Track[]}[]} Those of no thread, and then each lane's. */
export function spanTracks(profile) {
    const lanes = Array.from({ length: profile.lanes.length + 1 }, () => ({
        states: /** @type {Track[]} */ ([]),
        named: /** @type {Track[]} */ ([]),
    }));
    let first = 0;
    profile.spanTrackLength.forEach((length, index) => {
        const [start, weight, item] = [profile.spanGap, profile.spanLength, profile.spanLabel].map((column) =>
            column.subarray(first, first + length),
        );
        first += length;
        const kind = profile.spanKinds[profile.spanTrackKind[index]];
        const end = shifted(addUp(start), weight, 1);
        const { states, named } = lanes[profile.spanTrackLane[index]];
        const track = { kind, time: start, start, end, weight, item, longest: longestOf(start, end) };
        (threadStates.includes(kind) ? states : named).push(track);
    });
    for (const { states } of lanes) spreadSums(states);
    return lanes;
}
