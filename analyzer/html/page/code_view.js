// A function's source beside its assembly. Choosing a line marks its instructions, and the other way round.
import { followCursor, placeCursor } from "./cursor.js";
import { element, note, reveal, shareCell } from "./dom.js";
import { ofChosenFunction, scrolling } from "./function_views.js";
import { hashOf } from "./functions.js";
import { weighListing } from "./listing_weights.js";
import { isOpen, remember, setOpen, state } from "./state.js";
import { shellWord } from "./words.js";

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

/**
 * In a long listing, each stretch without samples is one row until it is asked for.
 * @param {string} name @param {Weights} weights @param {number} chosen @param {(row: number) => HTMLElement[]} rowsOf
 */
function codeTable(name, { total }, chosen, rowsOf) {
    const isShown = new Uint8Array(total.length).fill(total.length <= rowsShownWhole ? 1 : 0);
    total.forEach((weight, row) => {
        if (weight > 0) isShown.fill(1, Math.max(row - rowsAroundSamples, 0), row + rowsAroundSamples + 1);
    });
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
        const fill = () => {
            for (let offset = 0; offset < length; ++offset) gap.before(...rowsOf(first + offset));
            gap.remove();
        };
        const id = hashOf(`${name} ${first}`);
        const onclick = () => {
            setOpen(id, true);
            fill();
        };
        gap.cells[1].append(element("button", { onclick }, `${length} more, without samples`));
        body.append(gap);
        if (isOpen(id, chosen >= first && chosen < row)) fill();
    }
    const titles = ["Self", "Total", "", ""].map((title) => element("th", { className: "number" }, title));
    return element("table", { className: "wide code" }, element("thead", {}, element("tr", {}, ...titles)), body);
}

class CodeView {
    /** @param {import("./selection.js").Selection} selection @param {Listing} listing */
    constructor(selection, listing) {
        this.listing = listing;
        this.key = selection.model.functions.keyOf(listing.frame);
        this.whole = selection.whole;
        this.weights = weighListing(selection, listing);
        this.targets = new Set(listing.instructions.map(([, , target]) => target));
        this.tableTargets = new Set(listing.flow?.tableTargets);
        this.branchNotes = new Map(listing.flow?.notes);
        const { line, instruction } = this.firstChoice();
        const skid = selection.choice.skid === "" ? [] : [note(selection.choice.skid)];
        const problems = (/** @type {string[]} */ texts) => texts.map((text) => note(text, true));
        this.source = Object.assign(scrolling(...problems(listing.sourceProblems)), { id: "lines" });
        this.assembly = Object.assign(scrolling(...problems(listing.codeProblems)), { id: "instructions" });
        if (listing.lines.length > 0) {
            const table = codeTable(`lines ${this.key}`, this.weights.lines, line, (row) => this.lineRows(row));
            followCursor(table.tBodies[0], (row) => this.chooseLine(Number(row.dataset.row)));
            this.source.append(table);
        }
        const rowsOf = (/** @type {number} */ row) => this.instructionRows(row);
        const table = codeTable(`instructions ${this.key}`, this.weights.instructions, instruction, rowsOf);
        followCursor(table.tBodies[0], (row) => this.chooseInstruction(Number(row.dataset.row)));
        this.assembly.append(table, ...skid);
        this.mark(line, instruction);
    }

    /** "a.cpp:12" @param {number} line */
    lineName(line) {
        const { lines, files } = this.listing;
        return line < 0 ? "" : `${files[lines[line][0]]?.split("/").pop()}:${lines[line][1]}`;
    }

    /** What was chosen before, or else the hottest. */
    firstChoice() {
        const { lines, instructions } = this.listing;
        const line = lines.findIndex((_, row) => this.lineName(row) === state.line);
        const instruction = instructions.findIndex(([address]) => address === state.address);
        if (instruction >= 0) return { line: line >= 0 ? line : instructions[instruction][5], instruction };
        if (line >= 0) return { line, instruction: this.hottestOf(line) };
        return { line: this.weights.lines.hottest(), instruction: this.weights.instructions.hottest() };
    }

    /** The line's hottest instruction; -1 if it has none. @param {number} line */
    hottestOf(line) {
        const { total } = this.weights.instructions;
        return this.listing.instructions.reduce(
            (best, [, , , , , own], row) => (own === line && (best < 0 || total[row] > total[best]) ? row : best),
            -1,
        );
    }

    /** @param {Weights} weights @param {number} row @param {number} line @param {string} place @param {...(Node | string)} text */
    codeRow(weights, row, line, place, ...text) {
        const made = element(
            "tr",
            { tabIndex: -1 },
            shareCell(weights.self[row], this.whole),
            shareCell(weights.total[row], this.whole),
            element("td", { className: "number faint" }, place),
            element("td", { className: "text" }, ...text),
        );
        Object.assign(made.dataset, { row, line });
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
            const trips = this.listing.flow?.trips[loop];
            const title = element("td", {}, `Loop ${loop + 1} ${this.placeText(where)}${trips ? `, ${trips}` : ""}`);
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
        const jump = () => {
            this.chooseInstruction(target);
            this.rowIn(this.assembly, target)?.focus();
        };
        const arrow =
            target < 0 ? "" : element("span", { className: "link", onclick: jump }, target <= row ? "  ↑" : "  ↓");
        const callee = element("span", { className: "aside" }, targetName && `  ${targetName}`);
        const mark = this.tableTargets.has(row) ? "◆ " : this.targets.has(row) ? "▸ " : "";
        const made = this.codeRow(this.weights.instructions, row, line, `${mark}${address}`, text, arrow, callee);
        made.classList.toggle("aside", !inFunction);
        const branchNotes = this.branchNotes.get(row)?.flat() ?? [];
        return [...rows, made, ...branchNotes.map((words) => asideRow(`↳ ${words}`, "branch"))];
    }

    /** @param {HTMLElement} pane @param {number} row @returns {HTMLElement | null} */
    rowIn(pane, row) {
        return pane.querySelector(`tr[data-row="${row}"]`);
    }

    /** @param {number} line @param {number} instruction */
    mark(line, instruction) {
        for (const pane of [this.source, this.assembly]) {
            for (const row of pane.querySelectorAll(".chosen")) row.classList.remove("chosen");
            for (const row of line < 0 ? [] : pane.querySelectorAll(`tr[data-line="${line}"]`))
                row.classList.add("chosen");
            const cursor =
                this.rowIn(pane, pane === this.source ? line : instruction) ??
                pane.querySelector(".cursor") ??
                pane.querySelector("tr[tabindex]");
            if (cursor) placeCursor(/** @type {HTMLElement} */ (cursor));
        }
    }

    /** @param {number} line */
    chooseLine(line) {
        remember({ function: this.key, line: this.lineName(line), address: "" });
        this.mark(line, this.hottestOf(line));
        reveal(this.assembly.querySelector(".cursor"));
    }

    /** @param {number} instruction */
    chooseInstruction(instruction) {
        const [address, , , , , line] = this.listing.instructions[instruction];
        remember({ function: this.key, line: this.lineName(line), address });
        this.mark(line, instruction);
        reveal(this.source.querySelector(".cursor"));
    }
}

/** @param {import("./model.js").Model} model @param {number} frame */
function whyUnlisted({ profile, functions }, frame) {
    const module = functions.moduleOf(frame);
    if (module.name === "") return "This is a stand-in for frames that are not known, so it has no code.";
    if (module.isKernel) return "The page holds no code of the kernel.";
    const command = `sepia report ${module.isScript ? "source" : "asm"} -r ${shellWord(profile.result)}`;
    return `The page holds the code of the hottest functions. For this one, run: ${command} --function ${shellWord(profile.names[frame])}`;
}

/** @param {import("./main.js").Shown} shown */
export function codeView(shown) {
    const { model } = shown.selection;
    return ofChosenFunction(shown, (frame) => {
        const listing = model.profile.listings.find((other) => other.frame === frame);
        if (!listing) return [scrolling(note(whyUnlisted(model, frame)))];
        const { source, assembly } = new CodeView(shown.selection, listing);
        const legend =
            "Self is the share of the selection in that row, with the code inlined there. Total adds what it calls." +
            (listing.flow ? " ↳ is from the branch records of the whole run, and ◆ marks a jump table's targets." : "");
        return [
            element("p", { className: "faint legend" }, legend),
            element("div", { className: "pair" }, source, assembly),
        ];
    });
}
