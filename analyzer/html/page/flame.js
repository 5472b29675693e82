// The flame graph, with its root at the top. Only boxes that are wide enough to see are ever laid out.
import { element, penInView, placeInPicture, themeColour } from "./dom.js";
import { scrolling } from "./function_views.js";
import { hashOf } from "./functions.js";
import { pointed, remember, state, update } from "./state.js";
import { bottomUp, topDown } from "./trees.js";
import { counted, cutName, percentText } from "./words.js";

/**
 * @typedef {import("./trees.js").Branch} Branch
 * @typedef {import("./functions.js").Functions} Functions
 * @typedef {{branch: Branch, x: number, width: number, depth: number, parent: Box | null, narrow?: Branch[]}} Box
 *     One with `narrow` stands for those of its parent's branches that are too narrow to draw, and has that parent's.
 */

export const boxHeight = 18;
const narrowest = 0.6;
const sideRoom = 42;

// A zoom moves the boxes, and what then lies under a pointer that stood still is not being pointed at.
let placeOfZoom = "";

/** @param {CanvasRenderingContext2D} pen @param {string} name @param {number} x @param {number} y @param {number} width */
export function labelBox(pen, name, x, y, width) {
    if (width < 28) return;
    pen.fillStyle = "#1d1813";
    pen.fillText(cutName(name, Math.floor((width - 6) / pen.measureText("m").width)), x + 3, y);
}

/** What a link calls the way to a box. @param {Box} box @param {Functions} functions */
function pathTo(box, functions) {
    const steps = [];
    for (let at = box; at.parent; at = at.parent) steps.push(hashOf(functions.keyOf(at.branch.frame)));
    return steps.reverse().join(".");
}

/** @param {Box} parent @param {number} scale @param {string[]} names @returns {Box[]} */
function boxesBelow(parent, scale, names) {
    const children = parent.narrow ? [] : parent.branch.children();
    const wide = children.filter((child) => child.weight * scale >= narrowest);
    wide.sort((one, other) => other.weight - one.weight || (names[one.frame] < names[other.frame] ? -1 : 1));
    const depth = parent.depth + 1;
    let x = parent.x;
    const boxes = wide.map((branch) => {
        const box = { branch, x, width: branch.weight * scale, depth, parent };
        x += box.width;
        return box;
    });
    const narrow = children.filter((child) => child.weight > 0 && child.weight * scale < narrowest);
    if (narrow.length === 0) return boxes;
    const width = Math.max(scale * narrow.reduce((sum, child) => sum + child.weight, 0), 1);
    x = Math.max(Math.min(x, parent.x + parent.width - width), 0);
    return [...boxes, { branch: parent.branch, x, width, depth, parent, narrow }];
}

/** Each row is in order from the left. @param {Branch} root @param {Functions} functions @param {number} width */
function layOut(root, functions, width) {
    /** @type {Box} */
    let zoomed = { branch: root, x: 0, width, depth: 0, parent: null };
    const rows = [[zoomed]];
    for (const step of state.zoom.split(".").filter(Boolean)) {
        const isIt = (/** @type {Branch} */ child) => child.weight > 0 && hashOf(functions.keyOf(child.frame)) === step;
        const branch = zoomed.branch.children().find(isIt);
        if (!branch) break;
        zoomed = { branch, x: 0, width, depth: rows.length, parent: zoomed };
        rows.push([zoomed]);
    }
    const scale = width / zoomed.branch.weight;
    for (;;) {
        const next = rows[rows.length - 1].flatMap((parent) => boxesBelow(parent, scale, functions.shown));
        if (next.length === 0) return { rows, zoomed };
        rows.push(next);
    }
}

class Flame {
    /** @param {import("./main.js").Shown} shown */
    constructor({ selection, search }) {
        this.selection = selection;
        this.search = search;
        this.functions = selection.model.functions;
        this.width = document.body.clientWidth - sideRoom;
        const { rows, zoomed } = layOut((state.inverted ? bottomUp : topDown)(selection), this.functions, this.width);
        this.rows = rows;
        this.zoomed = zoomed;
        this.cursor = this.firstCursor();
        this.details = element("span", { id: "details", role: "status" });
        this.canvas = element("canvas", {
            id: "flame",
            tabIndex: 0,
            ariaLabel: "Flame graph. Arrows move, and Enter zooms.",
        });
        this.outline = element("div", { className: "cursor" });
        const picture = element("div", { className: "picture" }, this.canvas, this.outline);
        picture.style.height = `${rows.length * boxHeight}px`;
        this.pane = scrolling(picture);
        this.pane.onscroll = () => this.draw();
        this.canvas.onmousemove = (event) => this.hover(event);
        this.canvas.onmouseleave = () => this.point(null);
        this.canvas.onclick = (event) => this.click(event);
        this.canvas.onkeydown = (event) => this.press(event);
        this.point(null);
        queueMicrotask(() => this.draw());
    }

    /** Where it was, or else on the widest box of the chosen function. */
    firstCursor() {
        const frame = this.functions.find(state.function);
        const boxes = this.rows.flatMap((row) => row.filter((box) => box.branch.frame === frame && !box.narrow));
        const depth = parseInt(state.row);
        const same = boxes.find((box) => box.depth === depth && this.idOf(box) === state.row);
        const inZoom = boxes.filter((box) => box.depth >= this.zoomed.depth);
        return same ?? inZoom.sort((one, other) => other.width - one.width)[0] ?? this.zoomed;
    }

    /** @param {Box} box */
    idOf(box) {
        return `${box.depth}-${hashOf(pathTo(box, this.functions))}`;
    }

    /** @param {Box} box */
    keyOf(box) {
        return box.parent && box.branch.frame > 0 ? this.functions.keyOf(box.branch.frame) : "";
    }

    draw() {
        const { functions, search } = this;
        const { pen, top, bottom } = penInView(this.pane, this.canvas, this.width, this.rows.length * boxHeight);
        const [found, faint] = ["found", "faint"].map(themeColour);
        const isMatch = (/** @type {Box} */ { branch, narrow }) =>
            search && (narrow ? narrow.some((child) => child.leadsTo(search)) : search.frames[branch.frame]);
        const boxes = this.rows.slice(Math.floor(top / boxHeight), Math.ceil(bottom / boxHeight)).flat();
        // Matches come last, and are wide enough to see.
        for (const matches of search ? [false, true] : [false]) {
            for (const { branch, x, width, depth, narrow } of boxes.filter(
                (box) => Boolean(isMatch(box)) === matches,
            )) {
                pen.globalAlpha = depth < this.zoomed.depth ? 0.6 : 1;
                pen.fillStyle = matches ? found : narrow ? faint : functions.colourOf(branch.frame);
                const drawn = Math.max(width - Math.min(1, width / 4), matches ? 2 : 0);
                pen.fillRect(x, depth * boxHeight, drawn, narrow && !matches ? 4 : boxHeight - 1);
                if (!narrow) labelBox(pen, functions.shown[branch.frame], x, (depth + 0.5) * boxHeight, width);
            }
        }
    }

    /** @param {MouseEvent} event */
    boxAt(event) {
        const { x, y } = placeInPicture(this.canvas, event);
        return this.rows[Math.floor(y / boxHeight)]?.find((box) => x >= box.x && x < box.x + box.width) ?? null;
    }

    /** @param {MouseEvent} event */
    hover(event) {
        if (placeOfZoom === `${event.clientX} ${event.clientY}`) return;
        placeOfZoom = "";
        this.point(this.boxAt(event));
    }

    /** @param {Box | null} box Null for the cursor's. */
    point(box) {
        pointed.function = box ? this.keyOf(box) : "";
        const { branch, x, width, depth, narrow } = box ?? this.cursor;
        const weight = narrow ? narrow.reduce((sum, child) => sum + child.weight, 0) : branch.weight;
        const name = narrow
            ? `${counted(narrow.length, "function")} too narrow to draw. Zoom in, or see ${state.inverted ? "Bottom-up" : "Top-down"}.`
            : this.functions.describe(branch.frame);
        this.details.textContent = `${percentText(weight, this.selection.whole)}, ${this.selection.text(weight)}: ${name}`;
        this.canvas.title = box ? name : "";
        Object.assign(this.outline.style, { left: `${x}px`, top: `${depth * boxHeight}px`, width: `${width}px` });
    }

    /** @param {MouseEvent} event */
    click(event) {
        const box = this.boxAt(event);
        // The second click of two would land on another box.
        if (!box || event.detail > 1) return;
        placeOfZoom = `${event.clientX} ${event.clientY}`;
        this.zoom(box);
    }

    /** @param {Box} box */
    zoom(box) {
        const target = (box.narrow && box.parent) || box;
        update({ zoom: pathTo(target, this.functions), function: this.keyOf(target), row: this.idOf(target) });
    }

    /** @param {KeyboardEvent} event */
    press(event) {
        const { cursor } = this;
        if (event.key === "Enter") this.zoom(cursor);
        if (event.key === "s" || event.key === "c") pointed.function ||= this.keyOf(cursor);
        if (!event.key.startsWith("Arrow")) return;
        event.preventDefault();
        const row = this.rows[cursor.depth].filter((box) => !box.narrow);
        /** @type {Record<string, Box | null | undefined>} */
        const neighbours = {
            ArrowUp: cursor.parent,
            ArrowDown: this.rows[cursor.depth + 1]?.find((box) => box.parent === cursor && !box.narrow),
            ArrowLeft: row[row.indexOf(cursor) - 1],
            ArrowRight: row[row.indexOf(cursor) + 1],
        };
        this.cursor = neighbours[event.key] ?? cursor;
        remember({ function: this.keyOf(this.cursor), row: this.idOf(this.cursor) });
        this.point(null);
        this.outline.scrollIntoView({ block: "nearest" });
    }
}

export function invertFlame() {
    update({ view: "flame", inverted: state.inverted ? 0 : 1, zoom: "" });
}

/** @param {import("./main.js").Shown} shown */
export function flameView(shown) {
    const flame = new Flame(shown);
    const showSource = () => update({ view: "code", function: flame.keyOf(flame.cursor) || state.function });
    const ariaPressed = String(state.inverted !== 0);
    const disabled = state.zoom === "";
    const buttons = [
        element("button", { id: "source", onclick: showSource }, "Source (s)"),
        element("button", { id: "invert", onclick: invertFlame, ariaPressed }, "Invert (i)"),
        element("button", { id: "zoom-out", onclick: () => update({ zoom: "" }), disabled }, "Zoom out (Esc)"),
    ];
    return [element("div", { className: "bar" }, flame.details, ...buttons), flame.pane];
}
