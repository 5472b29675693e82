// The flame graph, with its root at the top. Only boxes that are wide enough to see are ever laid out.
import { cutText, element, penFor, percentText, shortName, themeColour } from "./dom.js";
import { moduleOf } from "./payload.js";
import { matchedWeight } from "./search.js";
import { remember, state, update } from "./state.js";
import { bottomUp, topDown } from "./trees.js";

/**
 * @typedef {import("./trees.js").Branch} Branch
 * @typedef {{branch: Branch, x: number, width: number, depth: number, parent: Box | null}} Box
 */

const rowHeight = 18;
const narrowest = 0.6;
const mostRows = 400;
const sideRoom = 42;

/** By name, so that a function keeps its colour. @param {import("./payload.js").Profile} profile @param {number} frame */
function flameColour(profile, frame) {
    const module = moduleOf(profile, frame);
    if (module.name === "") return "#cfc8bb";
    let hash = 0;
    for (const letter of profile.names[frame].slice(0, 60)) hash = (hash * 31 + letter.charCodeAt(0)) % 9973;
    if (module.isScript) return `hsl(${75 + (hash % 35)} 45% ${62 + (hash % 11)}%)`;
    return module.isKernel
        ? `hsl(${165 + (hash % 30)} 35% ${66 + (hash % 9)}%)`
        : `hsl(${16 + (hash % 29)} 82% ${64 + (hash % 13)}%)`;
}

/** @param {Box | null} box @returns {number[]} */
function framesTo(box) {
    return box?.parent ? [...framesTo(box.parent), box.branch.frame] : [];
}

/** Each row is in order from the left. @param {Branch} root @param {string[]} names @param {number} width */
function layOut(root, names, width) {
    /** @type {Box} */
    let zoomed = { branch: root, x: 0, width, depth: 0, parent: null };
    const rows = [[zoomed]];
    for (const frame of state.zoom.split(".").filter(Boolean).map(Number)) {
        const branch = zoomed.branch.children().find((child) => child.frame === frame && child.weight > 0);
        if (!branch) break;
        zoomed = { branch, x: 0, width, depth: rows.length, parent: zoomed };
        rows.push([zoomed]);
    }
    const scale = width / zoomed.branch.weight;
    while (rows.length < zoomed.depth + mostRows) {
        const next = rows[rows.length - 1].flatMap((parent) => {
            const wide = parent.branch.children().filter((child) => child.weight * scale >= narrowest);
            wide.sort((one, other) => other.weight - one.weight || (names[one.frame] < names[other.frame] ? -1 : 1));
            let x = parent.x;
            return wide.map((branch) => {
                const box = { branch, x, width: branch.weight * scale, depth: rows.length, parent };
                x += box.width;
                return box;
            });
        });
        if (next.length === 0) break;
        rows.push(next);
    }
    return { rows, zoomed };
}

class Flame {
    /** @param {import("./function_views.js").Shown} shown */
    constructor({ selection, matches }) {
        this.selection = selection;
        this.matches = matches;
        this.width = document.body.clientWidth - sideRoom;
        const root = (state.inverted ? bottomUp : topDown)(selection);
        const { rows, zoomed } = layOut(root, selection.profile.names, this.width);
        this.rows = rows;
        this.zoomed = zoomed;
        this.cursor = this.zoomed;
        this.details = element("span", { id: "details", role: "status" });
        this.canvas = element("canvas", {
            id: "flame",
            tabIndex: 0,
            ariaLabel: "Flame graph. Arrows move, and Enter zooms.",
        });
        this.outline = element("div");
        this.outline.style.cssText = `position: absolute; height: ${rowHeight}px; border: 1.5px solid; pointer-events: none`;
        this.canvas.onmousemove = (event) => this.point(this.boxAt(event) ?? this.cursor);
        this.canvas.onmouseleave = () => this.point(this.cursor);
        this.canvas.onclick = (event) => this.zoom(this.boxAt(event));
        this.canvas.onkeydown = (event) => this.press(event);
        this.draw();
        this.point(this.cursor);
    }

    draw() {
        const { profile } = this.selection;
        const pen = penFor(this.canvas, this.width, this.rows.length * rowHeight);
        const letter = pen.measureText("m").width;
        const found = themeColour("found");
        /** @type {string[]} */
        const colours = [];
        for (const {
            branch: { frame },
            x,
            width,
            depth,
        } of this.rows.flat()) {
            pen.globalAlpha = depth < this.zoomed.depth ? 0.6 : 1;
            pen.fillStyle = this.matches[frame] ? found : (colours[frame] ??= flameColour(profile, frame));
            pen.fillRect(x, depth * rowHeight, width - Math.min(1, width / 4), rowHeight - 1);
            if (width < 4 * letter) continue;
            pen.fillStyle = "#1d1813";
            pen.fillText(
                cutText(shortName(profile.names[frame]), Math.floor((width - 6) / letter)),
                x + 3,
                (depth + 0.5) * rowHeight,
            );
        }
    }

    /** @param {MouseEvent} event */
    boxAt({ offsetX, offsetY }) {
        return this.rows[Math.floor(offsetY / rowHeight)]?.find(
            (box) => offsetX >= box.x && offsetX < box.x + box.width,
        );
    }

    /** @param {Box} box */
    point({ branch: { frame, weight }, x, width, depth }) {
        const { profile, whole } = this.selection;
        const module = moduleOf(profile, frame).name;
        this.details.textContent = `${percentText(weight, whole)}, ${this.selection.text(weight)}: ${profile.names[frame]}${module && ` in ${module}`}`;
        Object.assign(this.outline.style, { left: `${x}px`, top: `${depth * rowHeight - 0.5}px`, width: `${width}px` });
    }

    /** @param {Box | null | undefined} box */
    zoom(box) {
        if (box) update({ zoom: framesTo(box).join("."), frame: box.parent ? box.branch.frame : -1 });
    }

    /** @param {KeyboardEvent} event */
    press(event) {
        const { cursor } = this;
        if (event.key === "Enter") this.zoom(cursor);
        const row = this.rows[cursor.depth];
        /** @type {Record<string, Box | null | undefined>} */
        const neighbours = {
            ArrowUp: cursor.parent,
            ArrowDown: this.rows[cursor.depth + 1]?.find((box) => box.parent === cursor),
            ArrowLeft: row[row.indexOf(cursor) - 1],
            ArrowRight: row[row.indexOf(cursor) + 1],
        };
        if (!event.key.startsWith("Arrow")) return;
        event.preventDefault();
        this.cursor = neighbours[event.key] ?? cursor;
        remember({ frame: this.cursor.branch.frame });
        this.point(this.cursor);
        this.outline.scrollIntoView({ block: "nearest" });
    }
}

export function invertFlame() {
    update({ view: "flame", inverted: state.inverted ? 0 : 1, zoom: "" });
}

/** @param {import("./function_views.js").Shown} shown */
export function flameView(shown) {
    const { selection, matches } = shown;
    const flame = new Flame(shown);
    const matched =
        state.search === "" ? "" : `${percentText(matchedWeight(selection, matches), selection.whole)} matches`;
    const bar = element(
        "div",
        { className: "bar" },
        flame.details,
        element("span", { id: "matched" }, matched),
        element("button", { id: "source", onclick: () => update({ view: "code" }) }, "Source (s)"),
        element(
            "button",
            { id: "invert", onclick: invertFlame, ariaPressed: String(state.inverted !== 0) },
            "Invert (i)",
        ),
        element(
            "button",
            { id: "zoom-out", onclick: () => update({ zoom: "" }), disabled: state.zoom === "" },
            "Zoom out (Esc)",
        ),
    );
    const picture = element("div", {}, flame.canvas, flame.outline);
    picture.style.position = "relative";
    const pane = element("div", { className: "scroll" }, picture);
    // A deep zoom would otherwise show nothing but callers.
    queueMicrotask(() => (pane.scrollTop = (flame.zoomed.depth - 4) * rowHeight));
    return [bar, pane];
}
