// The timeline above every view: its axis, its rows, and the bar below them.
import { byId, note, penInView, reveal } from "../dom.js";
import { hasRange, remember, state, update } from "../state.js";
import { strandHolds } from "../strands.js";
import { counted, lengthText, percentText, rangeText } from "../words.js";
import { Arrows } from "./arrows.js";
import { drawAxis } from "./axis.js";
import { followAxis, followPicture } from "./gestures.js";
import { longestMatches } from "./matches.js";
import { Rows } from "./rows.js";
import { Scene } from "./scene.js";
import { hideTip } from "./tip.js";
import { currentWindow, fitRange, fitWindow, rangeAndWindow, windowAround, zoomedWindow } from "./window.js";

/** @typedef {import("../main.js").Shown} Shown */

const rangeStepsInWindow = 20;

export class Timeline {
    /** @param {Shown} shown */
    constructor(shown) {
        const { model } = shown.selection;
        this.profile = model.profile;
        this.shown = shown;
        this.pane = byId("lanes");
        this.canvas = /** @type {HTMLCanvasElement} */ (byId("rows"));
        this.axis = /** @type {HTMLCanvasElement} */ (byId("axis"));
        this.rows = new Rows(model, byId("row-names"));
        this.arrows = new Arrows(this.rows);
        this.scene = new Scene(shown, 1);
        /** The range while it is being dragged. @type {{from: number, to: number} | null} */
        this.dragged = null;
        /** Made when first asked for. @type {import("./matches.js").Match[] | null} */
        this.matches = null;
        this.match = -1;
        /** A view that is drawn in the same scene. @type {((scene: Scene) => void) | null} */
        this.follower = null;
        this.frame = 0;

        followAxis(this.axis, this);
        followPicture(this.canvas, this, (time, y) => {
            const { row, band } = this.rows.bandAt(y);
            const arrow = this.arrows.pointAt(this.scene, time, y);
            return arrow ?? { what: band?.pointAt(this.scene, time), whose: row?.strand?.name ?? "" };
        });
        this.pane.onscroll = () => this.redraw();
        this.canvas.onkeydown = (event) => this.press(event);
        for (const button of byId("timeline").querySelectorAll("button[value]"))
            button.addEventListener("click", this.actions()[button.getAttribute("value") ?? ""]);
        byId("legend").hidden = model.spans.every(({ states }) => states.length === 0);
        byId("arrows").hidden = this.profile.arrowFrom.length === 0;
        if (this.profile.limits !== "") byId("limits").append(note(this.profile.limits, true));
        byId("timeline").hidden = false;
    }

    /** By key. A button has its key as its value. @returns {Record<string, () => void>} */
    actions() {
        return {
            "+": () => this.zoom(0.5),
            "=": () => this.zoom(0.5),
            "-": () => this.zoom(2),
            a: () => this.pan(-0.25),
            d: () => this.pan(0.25),
            w: () => this.moveTo({ left: 0, right: 0 }),
            z: () => hasRange() && this.moveTo(windowAround(this.profile, state.from, state.to)),
            e: () => update({ tall: state.tall ? 0 : 1 }, false),
            m: () => update({ arrows: state.arrows ? 0 : 1 }, false),
            n: () => this.goToMatch(1),
            N: () => this.goToMatch(-1),
            r: () => this.canvas.focus({ preventScroll: true }),
        };
    }

    /** @param {Shown} shown */
    show(shown) {
        const { selection, search } = shown;
        const isSameSearch = search === this.shown.search && selection.choice === this.shown.selection.choice;
        const isAnotherStrand = selection.strand !== this.shown.selection.strand || this.rows.shown.length === 0;
        if (!isSameSearch) [this.matches, this.match] = [null, -1];
        this.shown = shown;
        this.follower = null;
        byId("timeline").classList.toggle("tall", state.tall !== 0);
        this.rows.arrange(selection.strand);
        const rows = this.rows.shown.filter(({ strand }) => strand?.parent && strandHolds(strand, selection.strand));
        if (isAnotherStrand) reveal(rows.at(-1)?.name);
        this.showBar();
        this.scene = new Scene(shown, Math.max(/** @type {HTMLElement} */ (this.canvas.parentElement).clientWidth, 1));
        this.draw();
    }

    showBar() {
        const { selection, search } = this.shown;
        const { strand, whole, choice, model } = selection;
        const range = hasRange() ? `${rangeText(state.from, state.to)} (${lengthText(state.to - state.from)})` : "";
        const whose = strand === model.strands.root ? "" : strand.name;
        const when = range !== "" && choice.isMoment ? "which no range narrows" : range;
        const terms = [
            `${selection.text(whole)} ${choice.countsSamples ? "" : "of "}${choice.label}`,
            when,
            whose,
            this.profile.filter,
        ];
        byId("selection").textContent = byId("selection").title = terms.filter(Boolean).join(", ");
        byId("clear").hidden = range === "" && whose === "";
        byId("zoom-to-range").hidden = range === "";
        byId("hint").hidden = range !== "" || search !== null;
        byId("matches").hidden = search === null;
        if (!search) return;
        const isFound = search.frames.includes(1) || search.labels.includes(1);
        const share = search.frames.includes(1) ? `${percentText(search.weightIn(selection), whole)} matches` : "";
        const place =
            this.match < 0 ? "" : `number ${this.match + 1} of ${counted(this.matches?.length ?? 0, "place")}`;
        const words = [share, search.isHidden ? "in hidden parts of names" : "", place];
        byId("matched").textContent = isFound ? words.filter(Boolean).join(", ") : "Nothing matches";
        byId("next-match").hidden = !isFound;
        byId("next-match").textContent = this.match < 0 ? "Longest (n)" : "Next longest (n)";
    }

    /** Once before the next frame, however many events ask for it. */
    redraw() {
        this.frame ||= requestAnimationFrame(() => this.draw());
    }

    draw() {
        cancelAnimationFrame(this.frame);
        this.frame = 0;
        hideTip();
        const { scene } = this;
        const { pen, top, bottom } = penInView(this.pane, this.canvas, scene.width, this.rows.height);
        for (const row of this.rows.between(top, bottom)) {
            pen.fillStyle = scene.colour("line");
            pen.fillRect(0, row.top + row.height - 1, scene.width, 1);
            let y = row.top;
            for (const band of row.bands) {
                band.draw(pen, scene, y);
                y += band.height;
            }
        }
        for (const band of this.rows.sharedBands) band.drawAcross(pen, scene, top, bottom);
        if (this.profile.arrowFrom.length > 0) {
            this.arrows.draw(pen, scene, top, bottom, state.arrows !== 0);
            byId("arrows").textContent = state.arrows ? `Hide ${this.arrows.caption()} (m)` : "Show arrows (m)";
        }
        this.drawRange(pen, top, bottom);
        drawAxis(this.axis, scene, this.dragged ?? state);
        this.axis.ariaLabel = `The timeline shows the time ${rangeText(scene.left, scene.right)}`;
        this.follower?.(scene);
    }

    /** Pales what lies outside it. @param {CanvasRenderingContext2D} pen @param {number} top @param {number} bottom */
    drawRange(pen, top, bottom) {
        const { scene } = this;
        const { from, to } = this.dragged ?? state;
        if (to <= from) return;
        const [left, right] = [from, to].map((time) => Math.min(Math.max(scene.xOf(time), -2), scene.width + 2));
        pen.globalAlpha = 0.45;
        pen.fillStyle = scene.colour("page");
        pen.fillRect(-2, top, left + 2, bottom - top);
        pen.fillRect(right, top, scene.width + 2 - right, bottom - top);
        pen.globalAlpha = 1;
        pen.fillStyle = scene.colour("accent");
        for (const x of [left - 1, right]) pen.fillRect(Math.round(x), top, 1, bottom - top);
    }

    /** No view depends on the zoom, so none is made anew. @param {{left: number, right: number}} window */
    moveTo(window) {
        remember(window);
        this.scene = new Scene(this.shown, this.scene.width);
        this.redraw();
    }

    /** Towards the chosen range, if that is in sight. @param {number} factor */
    zoom(factor) {
        const { left, right } = currentWindow(this.profile);
        const middle = (state.from + state.to) / 2;
        const at = hasRange() && middle > left && middle < right ? middle : (left + right) / 2;
        this.moveTo(zoomedWindow(this.profile, factor, at));
    }

    /** @param {number} share Of what is shown. */
    pan(share) {
        const { left, right } = currentWindow(this.profile);
        const shift = share * (right - left);
        this.moveTo(fitWindow(this.profile, left + shift, right + shift));
    }

    /** @param {{from: number, to: number} | null} range */
    drag(range) {
        this.dragged = range;
        this.redraw();
    }

    /** To make the stack chart anew would part the clicks of a double click. @param {string} key A function's. */
    choose(key) {
        (this.follower ? remember : update)({ function: key }, false);
    }

    /** @param {number} step */
    goToMatch(step) {
        const { model, choice, search } = this.scene;
        if (!search) return;
        const matches = (this.matches ??= longestMatches(model, choice, search));
        if (matches.length === 0) return;
        this.match = Math.min(Math.max(this.match + step, 0), matches.length - 1);
        const { from, to, lane } = matches[this.match];
        update({ scope: lane < 0 ? "" : model.strands.ofLane(lane).key, ...rangeAndWindow(this.profile, from, to) });
    }

    /** @param {KeyboardEvent} event */
    press(event) {
        if (event.key !== "ArrowLeft" && event.key !== "ArrowRight") return;
        event.preventDefault();
        const { profile } = this;
        const { left, right } = this.scene;
        const unit = Math.max(profile.step, 1);
        const size = Math.ceil((right - left) / rangeStepsInWindow / unit) * unit;
        const step = event.key === "ArrowLeft" ? -size : size;
        if (!hasRange()) return update(fitRange(profile, Math.floor(left), Math.floor(left) + size));
        const shift = Math.min(Math.max(step, profile.start - state.from), profile.end - state.to);
        const to = event.shiftKey ? Math.min(Math.max(state.to + step, state.from + 1), profile.end) : state.to + shift;
        update(fitRange(profile, event.shiftKey ? state.from : state.from + shift, to), false);
    }
}
