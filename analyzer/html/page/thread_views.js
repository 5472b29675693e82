// The views of threads and ranks: the selection by thread, above a report of the whole run.
import { element } from "./dom.js";
import { sheetElements } from "./sheets.js";
import { state } from "./state.js";

/** Each thread's weight in every event. @param {import("./selection.js").Selection} selection */
function selectionByThread(selection) {
    const { choices, threads } = selection.profile;
    const columns = choices.map((choice) => selection.reweighed(choice));
    const rows = threads.flatMap((name, thread) =>
        columns.some((column) => column.byThread[thread] > 0)
            ? [[...columns.map((column) => column.text(column.byThread[thread])), name]]
            : [],
    );
    const titles = choices.map(({ label }) => ({ title: label[0].toUpperCase() + label.slice(1), isNumber: true }));
    return sheetElements([
        {
            title: "In the selection",
            facts: [],
            table: { columns: [...titles, { title: "Thread", isNumber: false }], rows },
            notes: [{ text: "The tables below are of the whole run.", isWarning: false }],
        },
    ]);
}

/** @param {import("./payload.js").Sheet} sheet @param {import("./function_views.js").Shown} shown */
export function threadsView(sheet, { selection }) {
    const selected = state.to > state.from || state.thread >= 0 ? selectionByThread(selection) : [];
    return [element("div", { className: "scroll" }, ...selected, ...sheetElements(sheet))];
}
