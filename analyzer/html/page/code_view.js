// A function's source beside its assembly. Choosing a line marks its instructions, and the other way round.
import { element, note, shareCell } from "./dom.js";
import { functionBar } from "./function_views.js";
import { weighListing } from "./listing_weights.js";
import { state } from "./state.js";

/**
 * @typedef {import("./payload.js").Listing} Listing
 * @typedef {import("./listing_weights.js").Weights} Weights
 */

const rowsShownWhole = 400;
const rowsAroundSamples = 5;

/** @param {string} text @param {string} [className] */
function asideRow(text, className = "aside") {
    return element("tr", { className }, element("td", { colSpan: 3 }), element("td", {}, text));
}

/** In a long listing, each stretch without samples is one row until it is asked for. @param {Weights} weights @param {(row: number) => HTMLElement[]} rowsOf */
function codeTable({ total }, rowsOf) {
    const isShown = new Uint8Array(total.length).fill(total.length <= rowsShownWhole ? 1 : 0);
    total.forEach(
        (weight, row) =>
            weight > 0 && isShown.fill(1, Math.max(row - rowsAroundSamples, 0), row + rowsAroundSamples + 1),
    );
    const body = element("tbody");
    for (let row = 0; row < total.length;) {
        if (isShown[row]) {
            body.append(...rowsOf(row++));
            continue;
        }
        const first = row;
        while (row < total.length && !isShown[row]) ++row;
        const length = row - first;
        const gap = asideRow("");
        const onclick = () => {
            for (let offset = 0; offset < length; ++offset) gap.before(...rowsOf(first + offset));
            gap.remove();
        };
        gap.cells[1].append(element("button", { onclick }, `${length} more, without samples`));
        body.append(gap);
    }
    const titles = ["Here", "With calls", "", ""].map((title) => element("th", { className: "number" }, title));
    return element("table", { className: "wide code" }, element("thead", {}, element("tr", {}, ...titles)), body);
}

class CodeView {
    /** @param {import("./selection.js").Selection} selection @param {Listing} listing */
    constructor(selection, listing) {
        this.listing = listing;
        this.whole = selection.whole;
        this.weights = weighListing(selection, listing);
        this.targets = new Set(listing.instructions.map(([, , target]) => target));
        const skid = selection.choice.skid === "" ? [] : [note(selection.choice.skid)];
        const problems = (/** @type {string[]} */ texts) => texts.map((text) => note(text, true));
        this.source = element("div", { className: "scroll", id: "lines" }, ...problems(listing.sourceProblems));
        this.assembly = element("div", { className: "scroll", id: "instructions" }, ...problems(listing.codeProblems));
        if (listing.lines.length > 0) this.source.append(codeTable(this.weights.lines, (row) => this.lineRows(row)));
        this.assembly.append(
            codeTable(this.weights.instructions, (row) => this.instructionRows(row)),
            ...skid,
        );
        queueMicrotask(() => this.showHottest());
    }

    /** @param {Weights} weights @param {number} row @param {number} line @param {string} place @param {...(Node | string)} text */
    codeRow(weights, row, line, place, ...text) {
        const made = element(
            "tr",
            { tabIndex: row === weights.hottest() ? 0 : -1 },
            shareCell(weights.self[row], this.whole),
            shareCell(weights.total[row], this.whole),
            element("td", { className: "number faint" }, place),
            element("td", { className: "text" }, ...text),
        );
        Object.assign(made.dataset, { row, line });
        made.onfocus = () => this.choose(line, weights === this.weights.lines ? this.assembly : this.source);
        made.onkeydown = (event) => {
            const way =
                event.key === "ArrowUp"
                    ? "previousElementSibling"
                    : event.key === "ArrowDown"
                      ? "nextElementSibling"
                      : null;
            if (!way) return;
            event.preventDefault();
            let next = made[way];
            while (next && !next.hasAttribute("tabindex")) next = next[way];
            /** @type {HTMLElement | null} */ (next)?.focus();
        };
        return made;
    }

    /** @param {number} row */
    lineRows(row) {
        const { lines, files } = this.listing;
        const [file, number, text] = lines[row];
        const heading = lines[row - 1]?.[0] === file ? [] : [asideRow(files[file])];
        return [...heading, this.codeRow(this.weights.lines, row, row, String(number), text)];
    }

    /** "a.cpp:12", and the function if that was inlined. @param {number} frame */
    placeText(frame) {
        if (frame < 0) return "";
        const [name, file, line, , inlinedAt] = this.listing.frames[frame];
        return `${this.listing.files[file]?.split("/").pop() ?? "?"}:${line}${inlinedAt < 0 ? "" : ` in ${name.slice(0, 70)}`}`;
    }

    /** @param {number} row */
    instructionRows(row) {
        const { instructions, pieces, loops, frames } = this.listing;
        const [address, text, target, targetName, frame, line, , inFunction] = instructions[row];
        /** @type {HTMLElement[]} */
        const rows = pieces
            .filter(([first]) => first === row)
            .map(([, name, isHost]) => asideRow(isHost ? `Inlined in ${name}` : name));
        loops.forEach(([, head, where], loop) => {
            if (head !== row) return;
            const { self, total } = this.weights.loops;
            const title = element("td", {}, `Loop ${loop + 1} ${this.placeText(where)}`);
            rows.push(
                element(
                    "tr",
                    { className: "loop" },
                    shareCell(self[loop], this.whole),
                    shareCell(total[loop], this.whole),
                    element("td"),
                    title,
                ),
            );
        });
        if (frame >= 0 && instructions[row - 1]?.[4] !== frame)
            rows.push(asideRow(`; ${this.placeText(frame)}  ${frames[frame][3].trim()}`));
        const jump = () => this.rowIn(this.assembly, target)?.focus();
        const arrow =
            target < 0 ? "" : element("span", { className: "link", onclick: jump }, target <= row ? "  ↑" : "  ↓");
        const callee = element("span", { className: "aside" }, targetName && `  ${targetName}`);
        const made = this.codeRow(
            this.weights.instructions,
            row,
            line,
            `${this.targets.has(row) ? "▸ " : ""}${address}`,
            text,
            arrow,
            callee,
        );
        made.classList.toggle("aside", !inFunction);
        return [...rows, made];
    }

    /** @param {HTMLElement} pane @param {number} row @returns {HTMLElement | null} */
    rowIn(pane, row) {
        return pane.querySelector(`tr[data-row="${row}"]`);
    }

    /** @param {number} line @param {HTMLElement | null} other The pane that should follow. */
    choose(line, other) {
        for (const pane of [this.source, this.assembly]) {
            for (const row of pane.querySelectorAll("tr"))
                row.classList.toggle("chosen", line >= 0 && row.dataset.line === String(line));
        }
        other?.querySelector(".chosen")?.scrollIntoView({ block: "center" });
    }

    showHottest() {
        const line = this.weights.lines.hottest();
        this.choose(line, null);
        this.rowIn(this.source, line)?.scrollIntoView({ block: "center" });
        this.rowIn(this.assembly, this.weights.instructions.hottest())?.scrollIntoView({ block: "center" });
    }
}

/** @param {import("./function_views.js").Shown} shown */
export function codeView({ selection }) {
    const frame = selection.frameOr(state.frame);
    const listing = selection.profile.listings.find((other) => other.frame === frame);
    const bar = functionBar(selection, frame);
    if (!listing) {
        const text =
            "The page holds the code of the hottest functions outside the kernel. For this one, run: sepia report asm --function NAME";
        return [bar, element("div", { className: "scroll" }, note(text))];
    }
    const { source, assembly } = new CodeView(selection, listing);
    return [bar, element("div", { className: "pair" }, source, assembly)];
}
