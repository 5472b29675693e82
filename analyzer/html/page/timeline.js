// Activity over time, a row for all threads and one for each. Dragging chooses a range, and a name its thread.
import { byId, cutText, penFor, secondsText, themeColour } from "./dom.js";
import { state, update } from "./state.js";

const namesWidth = 190;
const axisHeight = 18;
const laneHeight = 22;
const stripHeight = 6;
const stateNames = ["running", "runnable", "blocked"];
const leastDrag = 3;

export class Timeline {
    /** @param {import("./payload.js").Profile} profile */
    constructor(profile) {
        this.profile = profile;
        this.canvas = /** @type {HTMLCanvasElement} */ (byId("lanes").firstElementChild);
        /** The threads in the order of their rows; -1 is all of them. */
        this.lanes = [...(profile.threads.length > 1 ? [-1] : []), ...profile.threads.keys()];
        /** The rows without the range, which are slow to draw. */
        this.picture = document.createElement("canvas");
        this.pictureKey = "";
        this.width = 0;
        this.dragStart = -1;
        this.canvas.onpointerdown = (event) => this.grab(event);
        this.canvas.onpointermove = (event) => this.hover(event);
        this.canvas.onpointerup = (event) => this.release(event);
        this.canvas.onpointerleave = () => (byId("hover").textContent = "");
        this.canvas.onkeydown = (event) => this.press(event);
        byId("legend").hidden = profile.statePercent.length === 0;
    }

    /** @param {number} microseconds */
    xOf(microseconds) {
        return (
            namesWidth + (microseconds / (this.profile.bins * this.profile.binMicroseconds)) * (this.width - namesWidth)
        );
    }

    /** To the nearest edge of a bin. @param {number} x */
    timeAt(x) {
        const share = Math.min(Math.max((x - namesWidth) / (this.width - namesWidth), 0), 1);
        return Math.round(share * this.profile.bins) * this.profile.binMicroseconds;
    }

    /** @param {PointerEvent} event @returns {number | undefined} */
    threadAt(event) {
        return this.lanes[Math.floor((event.offsetY - axisHeight) / laneHeight)];
    }

    /** @param {import("./selection.js").Selection} selection */
    show(selection) {
        this.width = document.body.clientWidth - 24;
        const key = [this.width, selection.choice.label, state.thread, document.documentElement.dataset.theme].join();
        if (key !== this.pictureKey) this.drawPicture(selection.activity);
        this.pictureKey = key;
        this.drawRange(state.from, state.to);
    }

    /** @param {number} from @param {number} to */
    drawRange(from, to) {
        const height = axisHeight + this.lanes.length * laneHeight;
        const pen = penFor(this.canvas, this.width, height);
        pen.drawImage(this.picture, 0, 0, this.width, height);
        if (to <= from) return;
        pen.strokeStyle = themeColour("accent");
        pen.strokeRect(this.xOf(from), 0.5, this.xOf(to) - this.xOf(from), height - 1);
        pen.globalAlpha = 0.7;
        pen.fillStyle = themeColour("page");
        pen.fillRect(namesWidth, axisHeight, this.xOf(from) - namesWidth, height);
        pen.fillRect(this.xOf(to), axisHeight, this.width, height);
    }

    /** The mean of each column of the picture. @param {Float64Array} values @param {number} row */
    columnsOf(values, row) {
        const { bins } = this.profile;
        const count = Math.min(bins, Math.floor((this.width - namesWidth) / 3));
        return Array.from({ length: count }, (_, column) => {
            const part = values.subarray(
                row * bins + Math.floor((column * bins) / count),
                row * bins + Math.floor(((column + 1) * bins) / count),
            );
            return part.reduce((sum, value) => sum + value, 0) / part.length;
        });
    }

    /** @param {Float64Array} activity By thread and bin. */
    drawPicture(activity) {
        const { threads, statePercent } = this.profile;
        const pen = penFor(this.picture, this.width, axisHeight + this.lanes.length * laneHeight);
        const own = threads.map((_, thread) => this.columnsOf(activity, thread));
        const all = own[0].map((_, column) => own.reduce((sum, columns) => sum + columns[column], 0));
        const most = Math.max(...own.map((columns) => Math.max(...columns)));
        this.lanes.forEach((thread, lane) => {
            const top = axisHeight + lane * laneHeight;
            pen.fillStyle = themeColour(
                thread >= 0 && thread === state.thread ? "chosen" : lane % 2 ? "page" : "panel",
            );
            pen.fillRect(0, top, this.width, laneHeight);
            pen.fillStyle = themeColour("text");
            pen.fillText(cutText(threads[thread] ?? "All threads", 24), 12, top + laneHeight / 2);
            const hasStates = thread >= 0 && statePercent.length > 0;
            const room = laneHeight - 2 - (hasStates ? stripHeight : 0);
            const heights = thread < 0 ? all : own[thread];
            const scale = room / ((thread < 0 ? Math.max(...all) : most) || 1);
            this.drawBars(
                pen,
                "heat",
                heights.map((value) => value * scale),
                heights.map(() => top + 1 + room),
            );
            const floors = heights.map(() => top + laneHeight - 1);
            for (const [index, name] of hasStates ? stateNames.entries() : []) {
                const percents = this.columnsOf(statePercent, thread * stateNames.length + index);
                this.drawBars(
                    pen,
                    name,
                    percents.map((percent) => (percent * stripHeight) / 100),
                    floors,
                );
            }
        });
        this.drawAxis(pen);
        this.drawSpans(pen);
    }

    /** Raises the floors by the bars' heights. @param {CanvasRenderingContext2D} pen @param {string} colour @param {number[]} heights @param {number[]} floors */
    drawBars(pen, colour, heights, floors) {
        const edge = (/** @type {number} */ column) =>
            Math.round(namesWidth + (column * (this.width - namesWidth)) / heights.length);
        pen.fillStyle = themeColour(colour);
        heights.forEach((height, column) => {
            floors[column] -= height;
            if (height > 0) pen.fillRect(edge(column), floors[column], edge(column + 1) - edge(column), height);
        });
    }

    /** @param {CanvasRenderingContext2D} pen */
    drawAxis(pen) {
        const end = this.profile.bins * this.profile.binMicroseconds;
        const power = 10 ** Math.floor(Math.log10(end / 10));
        const step = power * ([1, 2, 5].find((factor) => end / (factor * power) <= 10) ?? 10);
        pen.fillStyle = themeColour("faint");
        for (let tick = 0; this.xOf(tick * step) < this.width - 40; ++tick) {
            pen.fillRect(this.xOf(tick * step), 3, 1, axisHeight - 3);
            pen.fillText(
                `${Number(((tick * step) / 1e6).toPrecision(6))} s`,
                this.xOf(tick * step) + 4,
                axisHeight / 2,
            );
        }
    }

    /** @param {CanvasRenderingContext2D} pen */
    drawSpans(pen) {
        const height = this.lanes.length * laneHeight;
        const [task, text, faint] = ["task", "text", "faint"].map(themeColour);
        for (const [thread, kind, start, length, label] of this.profile.spans) {
            const x = this.xOf(start);
            const width = Math.max(this.xOf(start + length) - x - 1, 1);
            const top = axisHeight + Math.max(this.lanes.indexOf(thread), 0) * laneHeight;
            pen.globalAlpha = kind === "pause" ? 0.25 : 1;
            pen.fillStyle = kind === "mark" ? text : kind === "pause" ? faint : task;
            pen.fillRect(x, top, width, kind === "mark" || kind === "pause" ? height : 4);
            pen.globalAlpha = 1;
            pen.fillStyle = text;
            pen.fillText(
                cutText(kind === "pause" ? "paused" : label, kind === "mark" ? 30 : Math.floor(width / 8)),
                x + 4,
                top + 12,
            );
        }
    }

    /** @param {PointerEvent} event */
    grab(event) {
        const thread = this.threadAt(event) ?? -1;
        if (event.offsetX < namesWidth) {
            update({ thread: thread === state.thread ? -1 : thread });
            return;
        }
        this.dragStart = event.offsetX;
        this.canvas.setPointerCapture(event.pointerId);
    }

    /** @param {PointerEvent} event */
    draggedRange({ offsetX }) {
        if (Math.abs(offsetX - this.dragStart) < leastDrag) return { from: 0, to: 0 };
        return {
            from: this.timeAt(Math.min(offsetX, this.dragStart)),
            to: this.timeAt(Math.max(offsetX, this.dragStart)),
        };
    }

    /** @param {PointerEvent} event */
    hover(event) {
        if (this.dragStart >= 0) {
            const { from, to } = this.draggedRange(event);
            this.drawRange(from, to);
        }
        const lane = this.threadAt(event);
        const x = event.offsetX;
        const here = this.profile.spans.filter(
            ([thread, , start, length]) =>
                (thread < 0 || thread === lane) && x >= this.xOf(start) - 2 && x <= this.xOf(start + length) + 2,
        );
        const spans = here
            .slice(0, 4)
            .map(([, kind, , length, label]) => `${kind} ${label} ${length > 0 ? secondsText(length) : ""}`);
        byId("hover").textContent = [secondsText(this.timeAt(x)), this.profile.threads[lane ?? -1], ...spans]
            .filter(Boolean)
            .join(", ");
    }

    /** @param {PointerEvent} event */
    release(event) {
        if (this.dragStart < 0) return;
        const range = this.draggedRange(event);
        this.dragStart = -1;
        update(range);
    }

    /** @param {KeyboardEvent} event */
    press(event) {
        if (event.key !== "ArrowLeft" && event.key !== "ArrowRight") return;
        event.preventDefault();
        const { bins, binMicroseconds } = this.profile;
        const end = bins * binMicroseconds;
        const size = Math.ceil(bins / 20) * binMicroseconds;
        const step = event.key === "ArrowLeft" ? -size : size;
        if (state.to <= state.from) {
            update({ from: 0, to: size });
        } else if (event.shiftKey) {
            update({ to: Math.min(Math.max(state.to + step, state.from + binMicroseconds), end) }, false);
        } else {
            const shift = Math.min(Math.max(step, -state.from), end - state.to);
            update({ from: state.from + shift, to: state.to + shift }, false);
        }
    }
}
