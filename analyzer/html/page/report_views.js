// The views that are reports, which were worked out when the page was made.
import { element, note } from "./dom.js";
import { scrolling } from "./function_views.js";
import { pageScopeText, sheetElements } from "./sheets.js";
import { hasRange } from "./state.js";
import { strandHolds } from "./strands.js";
import { amountText, capitalized, counted, shellWord } from "./words.js";

// These reports are about threads, so they begin with the selection's.
const reportsOfThreads = ["threading", "ranks"];
const mostStrandRows = 200;
const mostWeightColumns = 8;

/** What each rank, process and thread of the selection weighs. @param {import("./selection.js").Selection} selection */
function selectionByStrand(selection) {
    const { model, strand: chosen } = selection;
    const others = model.profile.choices.filter((choice) => choice !== selection.choice);
    const choices = [selection.choice, ...others].slice(0, mostWeightColumns);
    const weights = choices.map((choice) => selection.weighLanes(choice));
    const rows = model.strands.all.flatMap((strand) => {
        const sums = weights.map((byLane) => strand.lanes.reduce((sum, lane) => sum + byLane[lane], 0));
        if (!strandHolds(chosen, strand) || !sums.some(Boolean)) return [];
        const cells = [...sums.map((sum, at) => amountText(sum, choices[at].unit)), strand.name];
        return [{ cells, depth: strand.depth - chosen.depth }];
    });
    const columns = choices.map(({ label }) => ({ title: capitalized(label), isNumber: true }));
    const leftOut = rows.splice(mostStrandRows).length;
    const section = {
        title: "In the selection",
        facts: [],
        table: { columns: [...columns, { title: "Of", isNumber: false, isTree: true }], rows },
        notes: leftOut === 0 ? [] : [{ text: `Left out: ${counted(leftOut, "more row")}.`, isWarning: false }],
    };
    return sheetElements([section], model);
}

/** @param {import("./payload.js").ReportView} view @param {import("./main.js").Shown} shown */
export function reportView({ name, followsWeight, sheets }, { selection }) {
    const { model, choice, strand } = selection;
    const { profile } = model;
    const isNarrowed = hasRange() || strand !== model.strands.root;
    const selected = isNarrowed && reportsOfThreads.includes(name) ? selectionByStrand(selection) : [];
    const sheet = sheets[followsWeight ? Math.max(profile.choices.indexOf(choice), 0) : 0];
    if (!sheet) {
        const command = `sepia report ${name} -r ${shellWord(profile.result)} ${choice.options}`;
        return [
            scrolling(
                ...selected,
                note(`The page has this report for a few weights. For ${choice.label}, run: ${command}`),
            ),
        ];
    }
    const scope = `The tables below are of ${pageScopeText(profile)}${followsWeight ? `, by ${choice.label}` : ""}`;
    const caption = `${scope}${isNarrowed ? ", and not of the selection" : ""}.`;
    return [
        scrolling(...selected, element("p", { className: "faint caption" }, caption), ...sheetElements(sheet, model)),
    ];
}
