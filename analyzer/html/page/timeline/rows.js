// Which rows the timeline has, of which bands each is made, and the column of their names.
import { element } from "../dom.js";
import { hashOf } from "../functions.js";
import { isOpen, setOpen, state, update } from "../state.js";
import { strandHolds } from "../strands.js";
import { amountText, capitalized } from "../words.js";
import { ActivityBand } from "./activity_band.js";
import { CounterBand } from "./counter_band.js";
import { DrawnBand } from "./drawn_band.js";
import { spanBands } from "./span_band.js";
import { StateBand } from "./state_band.js";

/**
 * @typedef {import("../strands.js").Strand} Strand
 * @typedef {{name: HTMLElement, bands: import("./scene.js").Band[], strand: Strand | null, top: number,
 *            height: number}} Row
 */

// With more rows than this, groups start closed.
const mostRowsOpen = 60;
const leastRowHeight = 20;

/** @param {import("./scene.js").Band[]} bands */
function heightOf(bands) {
    return bands.reduce((sum, band) => sum + band.height, 0);
}

/** @param {Row} row @param {import("./scene.js").Band[]} bands */
function setBands(row, bands) {
    row.bands = bands;
    row.height = Math.max(heightOf(bands) + 1, leastRowHeight);
    row.name.style.height = `${row.height}px`;
    return row;
}

/** @param {import("./scene.js").Band[]} bands @param {Strand | null} strand @param {...HTMLElement} names */
function rowOfBands(bands, strand, ...names) {
    return setBands({ name: element("div", {}, ...names), bands, strand, top: 0, height: 0 }, bands);
}

/** Adds what features drew, and returns a title for each. @param {import("./scene.js").Band[]} bands @param {import("../drawing.js").DrawnRow[]} drawn */
function addDrawnBands(bands, drawn) {
    return drawn.flatMap((row) => {
        const top = heightOf(bands);
        bands.push(...row.levels.map((level) => new DrawnBand(row, level)));
        if (top === 0 || row.levels.length === 0) return [];
        const title = element("small", { className: "track" }, row.title);
        title.style.top = `${top}px`;
        return [title];
    });
}

/** @param {string} text */
function plainName(text) {
    return element("span", { title: text }, text);
}

export class Rows {
    /** @param {import("../model.js").Model} model @param {HTMLElement} column */
    constructor(model, column) {
        this.model = model;
        this.column = column;
        const counters = model.profile.counters.map((counter) => {
            const band = new CounterBand(counter);
            const most = element("small", {}, `up to ${amountText(band.highest, counter.unit)}`);
            const row = rowOfBands([band], null, plainName(counter.name), most);
            row.name.className = "counter";
            return row;
        });
        const shared = model.sharedSpans.named.map((track) => ({ kind: track.kind, bands: spanBands(track) }));
        this.sharedBands = shared.flatMap(({ bands }) => bands);
        this.ofNoThread = [
            ...counters,
            ...shared.map(({ kind, bands }) => rowOfBands(bands, null, plainName(`${capitalized(kind)}s`))),
        ];
        /** Each is made when it is first shown. @type {Map<Strand, Row>} */
        this.byStrand = new Map();
        /** @type {Row[]} */
        this.shown = [];
        /** @type {Set<Strand | null>} */
        this.shownStrands = new Set();
        /** @type {Row[]} */
        this.inSight = [];
        this.height = 0;
    }

    /** @param {Strand} strand */
    isOpen(strand) {
        const { strands } = this.model;
        const chosen = strands.named(state.scope);
        const usually =
            strands.all.length <= mostRowsOpen ||
            strand.parent?.children.length === 1 ||
            strandHolds(strand, chosen.parent);
        return strand === strands.root || isOpen(hashOf(`row ${strand.key}`), usually);
    }

    /** @param {Strand} strand */
    makeRow(strand) {
        const { model } = this;
        const [lane] = strand.lanes;
        const isLeaf = strand.children.length === 0;
        const states = isLeaf && model.spans[lane].states.length > 0 ? new StateBand(model, lane) : null;
        const peers = () => this.inSight.flatMap((row) => (row.strand?.children.length === 0 ? [row.strand] : []));
        const tasks = isLeaf ? model.spans[lane].named.flatMap(spanBands) : [];
        const drawn = isLeaf ? model.drawing.ofLane[lane] : [];
        const isDevice = drawn.length > 0 && model.profile.lanes[lane].tid === 0 && model.samples[lane].length === 0;
        const bands = isDevice ? [] : [new ActivityBand(strand, states, peers), ...(states ? [states] : []), ...tasks];
        const titles = addDrawnBands(bands, drawn);

        const choose = () => update({ scope: model.strands.named(state.scope) === strand ? "" : strand.key });
        const names = [element("button", { title: strand.name, onclick: choose }, strand.name)];
        const fold = () => {
            setOpen(hashOf(`row ${strand.key}`), !this.isOpen(strand));
            update({}, false);
        };
        if (!isLeaf && strand.parent)
            names.unshift(element("button", { className: "twist", ariaLabel: strand.name, onclick: fold }));
        const row = rowOfBands(bands, strand, ...titles, ...names);
        row.name.classList.toggle("group", !isLeaf);
        row.name.style.paddingLeft = `${12 + 16 * Math.max(strand.depth - 1, 0)}px`;
        this.byStrand.set(strand, row);
        return row;
    }

    /** @param {Strand} strand @returns {Row[]} */
    rowsOf(strand) {
        const row = this.byStrand.get(strand) ?? this.makeRow(strand);
        const opens = strand.children.length > 0 && this.isOpen(strand);
        const twist = row.name.querySelector(".twist");
        if (twist) [twist.textContent, twist.ariaExpanded] = [opens ? "▾" : "▸", String(opens)];
        if (twist) this.showOutermost(row, strand, !opens);
        return [row, ...(opens ? strand.children.flatMap((child) => this.rowsOf(child)) : [])];
    }

    /** A closed group still has the outermost spans of its first row. @param {Row} row @param {Strand} strand @param {boolean} isClosed */
    showOutermost(row, { lanes }, isClosed) {
        if (row.bands.length > 1 === isClosed) return;
        const drawn = lanes.flatMap((lane) => this.model.drawing.ofLane[lane]).find(({ levels }) => levels.length > 0);
        setBands(row, [row.bands[0], ...(isClosed && drawn ? [new DrawnBand(drawn, drawn.levels[0])] : [])]);
    }

    /** The lane's own row, or that of the closed group which hides it. @param {number} lane */
    holding(lane) {
        let strand = this.model.strands.ofLane(lane);
        while (strand.parent && !this.shownStrands.has(strand)) strand = strand.parent;
        return /** @type {Row} */ (this.byStrand.get(strand));
    }

    /** @param {Strand} chosen */
    arrange(chosen) {
        const { root } = this.model.strands;
        const strands = root.lanes.length > 0 ? this.rowsOf(root) : [];
        const rows = [...strands.slice(0, 1), ...this.ofNoThread, ...strands.slice(1)];
        if (rows.length !== this.shown.length || rows.some((row, at) => row !== this.shown[at])) {
            const focused = /** @type {HTMLElement | null} */ (document.activeElement);
            this.column.replaceChildren(...rows.map((row) => row.name));
            focused?.focus({ preventScroll: true });
        }
        this.shown = rows;
        this.shownStrands = new Set(rows.map(({ strand }) => strand));
        this.height = 0;
        for (const row of rows) {
            row.top = this.height;
            this.height += row.height;
            row.name.classList.toggle("chosen", chosen !== root && row.strand === chosen);
        }
    }

    /** @param {number} top @param {number} bottom */
    between(top, bottom) {
        return (this.inSight = this.shown.filter((row) => row.top < bottom && row.top + row.height > top));
    }

    /** @param {number} y */
    bandAt(y) {
        const row = this.shown.find(({ top, height }) => y >= top && y < top + height);
        let foot = row?.top ?? 0;
        return { row, band: row?.bands.find((band) => y < (foot += band.height)) ?? row?.bands.at(-1) };
    }
}
