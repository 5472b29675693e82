// The spans and arrows that features drew, as page_drawing.cpp wrote them. Each is a stroke.

/**
 * A level is a track of spans that do not overlap. `stroke` says which each of its rows is.
 * @typedef {import("./tracks.js").Track & {stroke: Int32Array}} Level
 * @typedef {{lane: number, title: string, levels: Level[]}} DrawnRow
 */

const mostDrawnLevels = 48;

export class Drawing {
    /** @param {import("./payload.js").Profile} profile */
    constructor(profile) {
        this.profile = profile;
        /** By stroke, in microseconds. */
        this.start = new Float64Array(profile.strokeStart.length);
        this.end = new Float64Array(this.start.length);
        /** By lane. */
        this.ofLane = profile.lanes.map(() => /** @type {DrawnRow[]} */ ([]));
        let stroke = 0;
        /** @type {DrawnRow[]} */
        this.rows = profile.drawnRows.map(({ lane, title, spans }) => {
            for (let count = 0, time = 0; count < spans; ++count, ++stroke)
                this.place(stroke, (time += profile.strokeStart[stroke]));
            const row = { lane, title, levels: this.levelsOf(stroke - spans, stroke, title) };
            this.ofLane[lane].push(row);
            return row;
        });
        this.firstArrow = stroke;
        for (; stroke < this.start.length; ++stroke) this.place(stroke, profile.strokeStart[stroke]);
    }

    /** @param {number} stroke @param {number} nanoseconds */
    place(stroke, nanoseconds) {
        this.start[stroke] = nanoseconds / 1000;
        this.end[stroke] = (nanoseconds + this.profile.strokeLength[stroke]) / 1000;
    }

    /** Each span goes on the first level that is free, and on the last if none is. @param {number} first @param {number} end @param {string} kind */
    levelsOf(first, end, kind) {
        /** @type {{end: number, strokes: number[]}[]} */
        const levels = [];
        for (let stroke = first; stroke < end; ++stroke) {
            let level = levels.find((one) => one.end <= this.start[stroke]) ?? levels[mostDrawnLevels - 1];
            if (!level) levels.push((level = { end: 0, strokes: [] }));
            level.end = Math.max(level.end, this.end[stroke]);
            level.strokes.push(stroke);
        }
        return levels.map(({ strokes }) => this.levelOf(Int32Array.from(strokes), kind));
    }

    /** @param {Int32Array} stroke @param {string} kind @returns {Level} */
    levelOf(stroke, kind) {
        const { strokeLength, strokeLabel } = this.profile;
        const [start, end, weight, item] = [this.start, this.end, strokeLength, strokeLabel].map((column) => {
            const picked = new Float64Array(stroke.length);
            for (let row = 0; row < stroke.length; ++row) picked[row] = column[stroke[row]];
            return picked;
        });
        let longest = 0;
        for (let row = 0; row < weight.length; ++row) longest = Math.max(longest, (weight[row] /= 1000));
        return { kind, time: start, start, end, weight, item, longest, stroke };
    }

    /** @param {number} stroke */
    nameOf(stroke) {
        return this.profile.labels[this.profile.strokeLabel[stroke]];
    }

    /** @param {number} stroke */
    detailsOf(stroke) {
        return this.profile.details[this.profile.strokeDetails[stroke]];
    }
}
