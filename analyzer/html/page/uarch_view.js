// The top-down tree of the microarchitecture analysis.
import { element, note, secondsText, shareCell } from "./dom.js";
import { sheetElements } from "./sheets.js";
import { state } from "./state.js";

/** @typedef {import("./payload.js").Uarch} Uarch */

/** The tree is known for whole slices of time, so a range is widened to those. @param {Uarch} uarch */
function valuesInRange({ whole, ranges, sliceMicroseconds: width }) {
    if (state.to <= state.from || ranges.length === 0) return { values: whole, words: "the whole run" };
    const first = Math.min(Math.floor(Math.max(state.from, 0) / width), ranges.length - 1);
    const end = Math.max(Math.min(Math.ceil(state.to / width), ranges.length), first + 1);
    return {
        values: ranges[first][end - first - 1],
        words: `${secondsText(first * width)} to ${secondsText(end * width)}`,
    };
}

/** @param {Uarch} uarch */
export function uarchView(uarch) {
    const { values, words } = valuesInRange(uarch);
    const trees = uarch.cores.flatMap(({ type, metrics }, core) => {
        const rows = metrics.map(([name, level, description], metric) => {
            const [percent, isUncertain, verdict] = values[core][metric] ?? [0, false, ""];
            const value = shareCell(percent, 100);
            value.textContent = values[core][metric]
                ? `${percent.toFixed(1)}%${isUncertain ? " ?" : ""}`
                : "not measured";
            const label = element("td", {}, name);
            label.style.paddingLeft = `${20 * level - 12}px`;
            return element("tr", { className: verdict, title: description }, label, value, element("td", {}, verdict));
        });
        const title = `Shares of the pipeline's slots${uarch.cores.length > 1 ? ` on ${type}` : ""}, for ${words}`;
        return rows.length === 0
            ? []
            : [element("h2", {}, title), element("table", { className: "uarch" }, element("tbody", {}, ...rows))];
    });
    const scope = "The tree follows the range of time, and is of all threads. What comes below is of the whole run.";
    const notes = state.to > state.from || state.thread >= 0 ? [note(scope)] : [];
    return [element("div", { className: "scroll" }, ...trees, ...notes, ...sheetElements(uarch.sheet))];
}
