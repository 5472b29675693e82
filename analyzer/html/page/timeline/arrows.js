// Arrows between rows: a message from its send to its receive, a kernel from the call that queued it.
import { rowsWithin } from "../tracks.js";
import { counted, exactLengthText } from "../words.js";
import { DrawnBand } from "./drawn_band.js";
import { bestOf } from "./scene.js";

/**
 * @typedef {import("./scene.js").Scene} Scene
 * @typedef {import("./rows.js").Row} Row
 * @typedef {{stroke: number, x: number, y: number, toX: number, toY: number}} Arrow
 */

// More would hide the spans.
const mostArrowsInSight = 120;
const arrowReach = 2;
const arrowHead = 6;

/** The middle of the innermost span at that time, or else of the row. @param {Row} row @param {import("../drawing.js").DrawnRow} drawn @param {number} time */
function footOf(row, drawn, time) {
    let [top, foot, nearest] = [row.top, NaN, Infinity];
    for (const band of row.bands) {
        if (band instanceof DrawnBand && band.row === drawn) {
            const { start, end } = band.level;
            if (Number.isNaN(foot)) foot = top + band.height / 2;
            for (const span of rowsWithin(band.level, time, time)) {
                const distance = Math.min(time - start[span], end[span] - time);
                if (distance <= nearest) [foot, nearest] = [top + band.height / 2, distance];
            }
        }
        top += band.height;
    }
    return Number.isNaN(foot) ? row.top + row.height / 2 : foot;
}

/** @param {Arrow} arrow @param {number} atX @param {number} atY */
function distanceFrom({ x, y, toX, toY }, atX, atY) {
    const [dx, dy] = [toX - x, toY - y];
    const share = Math.min(Math.max(((atX - x) * dx + (atY - y) * dy) / (dx * dx + dy * dy || 1), 0), 1);
    return Math.hypot(x + share * dx - atX, y + share * dy - atY);
}

/** A canvas loses lines whose ends are millions of pixels away. @param {Arrow} arrow @param {number} width @returns {Arrow} */
function cutToPicture({ stroke, x, y, toX, toY }, width) {
    const [left, right] = [Math.max(x, -2 * arrowHead), Math.min(toX, width + 2 * arrowHead)];
    const slope = toX > x ? (toY - y) / (toX - x) : 0;
    return { stroke, x: left, y: y + slope * (left - x), toX: right, toY: toY - slope * (toX - right) };
}

/** @param {CanvasRenderingContext2D} pen @param {Arrow} arrow */
function drawArrow(pen, { x, y, toX, toY }) {
    const angle = Math.atan2(toY - y, toX - x);
    pen.beginPath();
    pen.moveTo(x, y);
    pen.lineTo(toX, toY);
    pen.stroke();
    pen.beginPath();
    pen.moveTo(toX, toY);
    for (const side of [-0.45, 0.45])
        pen.lineTo(toX - arrowHead * Math.cos(angle + side), toY - arrowHead * Math.sin(angle + side));
    pen.fill();
}

export class Arrows {
    /** @param {import("./rows.js").Rows} rows */
    constructor(rows) {
        this.rows = rows;
        /** As last drawn. @type {Arrow[]} */
        this.shown = [];
        this.inSight = 0;
    }

    /** They are stored with the worthiest first. @param {Scene} scene @param {number} top @param {number} bottom */
    layOut(scene, top, bottom) {
        const { drawing, profile } = scene.model;
        const rows = drawing.rows.map(({ lane }) => this.rows.holding(lane));
        for (let arrow = 0; arrow < profile.arrowFrom.length; ++arrow) {
            const stroke = drawing.firstArrow + arrow;
            const [start, end] = [drawing.start[stroke], drawing.end[stroke]];
            if (end < scene.left || start > scene.right) continue;
            const [from, to] = [profile.arrowFrom[arrow], profile.arrowTo[arrow]];
            const isSeen = (/** @type {Row} */ row) => row.top < bottom && row.top + row.height > top;
            if (!(isSeen(rows[from]) || isSeen(rows[to])) || ++this.inSight > mostArrowsInSight) continue;
            const [y, toY] = [footOf(rows[from], drawing.rows[from], start), footOf(rows[to], drawing.rows[to], end)];
            this.shown.push(cutToPicture({ stroke, x: scene.xOf(start), y, toX: scene.xOf(end), toY }, scene.width));
        }
    }

    /** @param {CanvasRenderingContext2D} pen @param {Scene} scene @param {number} top @param {number} bottom @param {boolean} areWanted */
    draw(pen, scene, top, bottom, areWanted) {
        [this.shown, this.inSight] = [[], 0];
        if (areWanted) this.layOut(scene, top, bottom);
        pen.globalAlpha = this.shown.length > mostArrowsInSight / 3 ? 0.45 : 0.8;
        for (const arrow of this.shown) {
            const isFound = scene.search?.labels[scene.model.profile.strokeLabel[arrow.stroke]];
            pen.strokeStyle = pen.fillStyle = scene.colour(isFound ? "found" : "text");
            drawArrow(pen, arrow);
        }
        pen.globalAlpha = 1;
    }

    /** For the button that hides them. */
    caption() {
        const all = counted(this.inSight, "arrow");
        return this.inSight > this.shown.length ? `${this.shown.length} of ${all}` : all;
    }

    /** @param {Scene} scene @param {number} time @param {number} y */
    pointAt(scene, time, y) {
        const x = scene.xOf(time);
        const arrow = bestOf(this.shown, (one) => -distanceFrom(one, x, y));
        if (!arrow || distanceFrom(arrow, x, y) > arrowReach) return null;
        const { drawing, profile, strands } = scene.model;
        const { stroke } = arrow;
        const [from, to] = [drawing.start[stroke], drawing.end[stroke]];
        const ends = [profile.arrowFrom, profile.arrowTo].map(
            (column) => strands.ofLane(drawing.rows[column[stroke - drawing.firstArrow]].lane).name,
        );
        const title = `${drawing.nameOf(stroke)}: ${exactLengthText(to - from)}`;
        return { what: { title, lines: drawing.detailsOf(stroke), from, to }, whose: ends.join(" → ") };
    }
}
