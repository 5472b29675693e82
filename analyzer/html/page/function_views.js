// The views that are tables of functions.
import { element, note } from "./dom.js";
import { sheetElements } from "./sheets.js";
import { state } from "./state.js";
import { TreeTable } from "./tree_table.js";
import { bottomUp, callersAndCallees, topDown } from "./trees.js";
import { percentText } from "./words.js";

/**
 * @typedef {import("./main.js").Shown} Shown
 * @typedef {import("./tree_table.js").WeightColumn} WeightColumn
 */

const hottestRows = 10;
const noMatch = "No function here matches the search.";

/** @type {WeightColumn} */
const totalColumn = { key: "total", title: "Total", weightOf: (branch) => branch.weight };
/** @type {WeightColumn} */
const selfColumn = { key: "self", title: "Self", weightOf: (branch) => branch.self };

/** @param {...Node} children */
export function scrolling(...children) {
    return element("div", { className: "scroll" }, ...children);
}

/** @param {import("./tree_table.js").TreeOptions} options */
function treeOrNote(options) {
    const tree = new TreeTable(options);
    if (tree.rows.size > 0) return tree.table;
    return note(options.shown.search ? noMatch : "There are none in the selection.");
}

/** Below a function, its own time is split among its callers. @param {Shown} shown @param {number} [hottest] */
function bottomUpTable(shown, hottest) {
    const { selection, search } = shown;
    const roots = bottomUp(selection)
        .children()
        .filter((branch) => (search ? search.frames[branch.frame] : !hottest || branch.weight > 0));
    /** @type {WeightColumn} */
    const total = {
        ...totalColumn,
        weightOf: (branch, depth) => (depth === 0 ? selection.frameTotal[branch.frame] : 0),
    };
    return treeOrNote({ name: hottest ? "hottest" : "bottom-up", shown, roots, weights: [selfColumn, total], hottest });
}

/** @param {Shown} shown */
export function summaryView(shown) {
    const { model, whole, choice } = shown.selection;
    const { summary, whyEmpty, filter } = model.profile;
    const notes = whyEmpty.map((text) => note(text, true));
    if (filter !== "") {
        const scope = `This page holds only a part of the run: ${filter}.`;
        notes.push(note(`${scope} The figures of the collection, such as its times and samples, are of all of it.`));
    }
    const sheet = summary.map((part) => ({
        ...part,
        notes: part.notes.filter(({ text }) => !whyEmpty.includes(text)),
    }));
    const title = element("h2", {}, `Hottest in the selection, by ${choice.label}`);
    const hottest = whole === 0 ? [] : [title, bottomUpTable(shown, hottestRows)];
    return [scrolling(...notes, ...sheetElements(sheet, model), ...hottest)];
}

/** @param {Shown} shown */
export function bottomUpView(shown) {
    return [scrolling(bottomUpTable(shown))];
}

/** @param {Shown} shown */
export function topDownView(shown) {
    const roots = topDown(shown.selection).children();
    const weights = [totalColumn, selfColumn];
    return [scrolling(treeOrNote({ name: "top-down", shown, roots, weights, opensHotPath: true }))];
}

/**
 * A view of the chosen function, below a bar with its name and weights.
 * @param {Shown} shown @param {(frame: number) => HTMLElement[]} make
 */
export function ofChosenFunction({ selection }, make) {
    const { functions } = selection.model;
    const frame = selection.frameOr(state.function);
    if (frame === undefined)
        return [scrolling(note(`This page has no function ${state.function}. Choose one in another view.`, true))];
    const share = (/** @type {Float64Array} */ weights) =>
        `${percentText(weights[frame], selection.whole)} (${selection.text(weights[frame])})`;
    const name = element("strong", { id: "details", title: functions.describe(frame) }, functions.shown[frame]);
    const figures = `${share(selection.frameSelf)} self, ${share(selection.frameTotal)} total`;
    const module = element("span", { className: "module" }, functions.moduleOf(frame).name);
    return [element("div", { className: "bar" }, name, module, figures), ...make(frame)];
}

/** @param {Shown} shown */
export function callersView(shown) {
    return ofChosenFunction(shown, (subject) => {
        const { callers, callees, isRecursive } = callersAndCallees(shown.selection, subject);
        const key = shown.selection.model.functions.keyOf(subject);
        /** @param {string} title @param {import("./trees.js").Branch[]} roots @param {WeightColumn[]} weights */
        const pane = (title, roots, weights) => {
            const id = title.toLowerCase();
            const tree = treeOrNote({ name: `${id} ${key}`, shown, roots, weights, subject, opensHotPath: true });
            return Object.assign(scrolling(element("h2", {}, title), tree), { id });
        };
        const panes = [pane("Callers", callers, [totalColumn]), pane("Callees", callees, [totalColumn, selfColumn])];
        const recursion =
            "This function is recursive. A sample counts for each caller and callee that it has on the stack, so they can add up to more than its total.";
        if (isRecursive) panes[0].firstElementChild?.after(note(recursion));
        return [element("div", { className: "pair calls" }, ...panes)];
    });
}
