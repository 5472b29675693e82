// The views that are tables of functions.
import { element, note, percentText } from "./dom.js";
import { sheetElements } from "./sheets.js";
import { state } from "./state.js";
import { TreeTable } from "./tree_table.js";
import { bottomUp, callersAndCallees, topDown } from "./trees.js";

/**
 * @typedef {{selection: import("./selection.js").Selection, matches: boolean[]}} Shown
 * @typedef {import("./tree_table.js").WeightColumn} WeightColumn
 */

const hottestRows = 10;

/** @type {WeightColumn} */
const totalColumn = { key: "total", title: "Total", weightOf: (branch) => branch.weight };
/** @type {WeightColumn} */
const selfColumn = { key: "self", title: "Self", weightOf: (branch) => branch.self };

/** Below a function, its own time is split among its callers. @param {Shown} shown @param {number} [limit] */
function bottomUpTable({ selection, matches }, limit) {
    const roots = bottomUp(selection)
        .children()
        .filter((branch) => (state.search === "" ? !limit || branch.weight > 0 : matches[branch.frame]));
    if (roots.length === 0) return note("No function here matches the search.");
    /** @type {WeightColumn} */
    const total = {
        ...totalColumn,
        weightOf: (branch, depth) => (depth === 0 ? selection.frameTotal[branch.frame] : 0),
    };
    return new TreeTable({ selection, roots, weights: [selfColumn, total], matches, limit }).table;
}

/** @param {Shown} shown */
export function summaryView(shown) {
    const { profile, whole, choice } = shown.selection;
    const hottest =
        whole === 0
            ? []
            : [element("h2", {}, `Hottest in the selection, by ${choice.label}`), bottomUpTable(shown, hottestRows)];
    const empty =
        profile.cellWeight.length === 0
            ? [note("This result has no samples, so there is no profile to show.", true)]
            : [];
    return [element("div", { className: "scroll" }, ...empty, ...sheetElements(profile.summary), ...hottest)];
}

/** @param {Shown} shown */
export function bottomUpView(shown) {
    return [element("div", { className: "scroll" }, bottomUpTable(shown))];
}

/** @param {Shown} shown */
export function topDownView({ selection, matches }) {
    const roots = topDown(selection).children();
    const { table } = new TreeTable({
        selection,
        roots,
        weights: [totalColumn, selfColumn],
        matches,
        opensHotPath: true,
    });
    return [element("div", { className: "scroll" }, table)];
}

/** @param {import("./selection.js").Selection} selection @param {number} frame */
export function functionBar(selection, frame) {
    const share = (/** @type {Float64Array} */ weights) =>
        `${percentText(weights[frame], selection.whole)} (${selection.text(weights[frame])})`;
    const name = element("strong", { id: "details" }, selection.profile.names[frame]);
    return element(
        "div",
        { className: "bar" },
        name,
        `${share(selection.frameSelf)} self, ${share(selection.frameTotal)} total`,
    );
}

/** @param {Shown} shown */
export function callersView({ selection, matches }) {
    const frame = selection.frameOr(state.frame);
    const panes = callersAndCallees(selection, frame).map((branch, side) => {
        const weights = side === 0 ? [totalColumn] : [totalColumn, selfColumn];
        const roots = branch.children();
        const body =
            roots.length === 0
                ? note("None in the selection.")
                : new TreeTable({ selection, roots, weights, matches, opensHotPath: true }).table;
        return element(
            "div",
            { className: "scroll", id: ["callers", "callees"][side] },
            element("h2", {}, ["Callers", "Callees"][side]),
            body,
        );
    });
    return [functionBar(selection, frame), element("div", { className: "pair" }, ...panes)];
}
