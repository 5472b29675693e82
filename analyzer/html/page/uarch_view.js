// The top-down tree of the microarchitecture analysis. At first only the costly path is open.
import { element, note, shareCell } from "./dom.js";
import { scrolling } from "./function_views.js";
import { hashOf } from "./functions.js";
import { pageScopeText, sheetElements } from "./sheets.js";
import { hasRange, isOpen, setOpen, state, update } from "./state.js";
import { rangeText } from "./words.js";

/** @typedef {import("./payload.js").Uarch} Uarch */

const allMetrics = "metrics";

/** The tree is known for whole slices of time, so a range is widened to those. @param {Uarch} uarch @param {import("./payload.js").Profile} profile */
function valuesInRange({ whole, ranges, sliceMicroseconds: width }, profile) {
    if (!hasRange() || ranges.length === 0) return { values: whole, words: `of ${pageScopeText(profile)}` };
    const { start } = profile;
    const first = Math.min(Math.floor(Math.max(state.from - start, 0) / width), ranges.length - 1);
    const end = Math.max(Math.min(Math.ceil((state.to - start) / width), ranges.length), first + 1);
    const words = rangeText(start + first * width, Math.min(start + end * width, profile.end));
    return { values: ranges[first][end - first - 1], words };
}

/** @param {string} id @param {boolean} opens */
function openMetric(id, opens) {
    setOpen(id, opens);
    update({}, false);
}

/** @param {Uarch["cores"][0]} core @param {import("./payload.js").TreeValues[0]} values */
function metricRows({ type, metrics }, values) {
    let deepestShown = 1;
    return metrics.flatMap(([name, level, description], metric) => {
        if (level > deepestShown) return [];
        const [percent, isUncertain, verdict] = values[metric] ?? [0, false, ""];
        const id = hashOf(`${type} ${name}`);
        const opens = isOpen(id, verdict === "bottleneck" || isOpen(allMetrics, false));
        deepestShown = opens ? level + 1 : level;
        const value = shareCell(percent, 100);
        value.textContent = values[metric] ? `${percent.toFixed(1)}%${isUncertain ? " ?" : ""}` : "not measured";
        const onclick = () => openMetric(id, !opens);
        const twist =
            metrics[metric + 1]?.[1] > level
                ? element(
                      "button",
                      { name: id, ariaLabel: name, ariaExpanded: String(opens), onclick },
                      opens ? "▾" : "▸",
                  )
                : element("span");
        twist.className = "twist";
        const label = element("td", {}, twist, name);
        label.style.paddingLeft = `${20 * (level - 1)}px`;
        return [element("tr", { className: verdict, title: description }, label, value, element("td", {}, verdict))];
    });
}

/** @param {Uarch} uarch @param {import("./main.js").Shown} shown */
export function uarchView(uarch, { selection: { model, strand } }) {
    const { values, words } = valuesInRange(uarch, model.profile);
    const trees = uarch.cores.flatMap((core, index) => {
        const rows = metricRows(core, values[index]);
        const title = `Shares of the pipeline's slots${uarch.cores.length > 1 ? ` on ${core.type}` : ""}, ${words}`;
        const table = element("table", { className: "uarch" }, element("tbody", {}, ...rows));
        return rows.length === 0 ? [] : [element("h2", {}, title), table];
    });
    const isAllOpen = isOpen(allMetrics, false);
    const onclick = () => openMetric(allMetrics, !isAllOpen);
    const button = element("button", { id: "all-metrics", ariaPressed: String(isAllOpen), onclick }, "Open every node");
    const scope = `The tree is of all threads. What comes below is of ${pageScopeText(model.profile)}.`;
    const notes = hasRange() || strand !== model.strands.root ? [note(scope)] : [];
    return [scrolling(...trees, element("p", {}, button), ...notes, ...sheetElements(uarch.sheet, model))];
}
