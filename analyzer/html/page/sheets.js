// Lays out a report that was worked out beforehand: its facts, tables and notes.
import { chartElement } from "./chart.js";
import { element, note } from "./dom.js";
import { hashOf } from "./functions.js";
import { isOpen, setOpen, update } from "./state.js";
import { rangeAndWindow } from "./timeline/window.js";
import { counted } from "./words.js";

/**
 * @typedef {import("./model.js").Model} Model
 * @typedef {import("./payload.js").RowLinks} RowLinks
 */

// More would push the later tables out of sight.
const sheetRowsAtFirst = 16;

/** A button that chooses the row's time and thread, if it has either. @param {RowLinks} links @param {Model} model */
function timelineButton(links, model) {
    const { from, to } = links;
    const strand = model.strands.find(links);
    if (from === undefined || to === undefined) {
        const title = `Choose ${strand?.name}`;
        return strand && element("button", { title, onclick: () => update({ scope: strand.key }) }, "Choose");
    }
    const onclick = () => update({ scope: strand?.key ?? "", ...rangeAndWindow(model.profile, from, to) });
    return element("button", { title: "Show it on the timeline, and choose its time", onclick }, "Show");
}

/** @param {import("./payload.js").SheetTable} table @param {import("./payload.js").SheetRow} row @param {Model} model */
function sheetRow({ columns }, { cells, depth = 0, links = {} }, model) {
    const made = cells.map((cell, at) => {
        const [short, whole] = typeof cell === "string" ? [cell, ""] : cell;
        const { isNumber, isTree, isFunction } = columns[at];
        const key = whole || short;
        const text =
            isFunction && model.functions.find(key) !== undefined
                ? element(
                      "button",
                      { className: "link", onclick: () => update({ view: "callers", function: key }) },
                      short,
                  )
                : short;
        const one = element("td", { className: isNumber ? "number" : short.length > 24 ? "long" : "" }, text);
        if (whole !== "") one.title = whole;
        if (isTree) one.style.paddingLeft = `${8 + 14 * Math.min(depth, 20)}px`;
        return one;
    });
    return element("tr", { title: links.stack?.slice().reverse().join("\n") ?? "" }, ...made);
}

/** @param {import("./payload.js").SheetTable} table @param {string} title @param {Model} model */
function sheetTable(table, title, model) {
    const titles = table.columns.map(({ title, isNumber }) =>
        element("th", { className: isNumber ? "number" : "" }, title),
    );
    const rows = table.rows.map((row) => sheetRow(table, row, model));
    const buttons = table.rows.map(({ links }) => links && timelineButton(links, model));
    if (buttons.some(Boolean)) {
        titles.unshift(element("th"));
        rows.forEach((row, at) => row.prepend(element("td", {}, buttons[at] ?? "")));
    }
    const head = element("thead", {}, element("tr", {}, ...titles));
    const id = hashOf(`sheet ${title}`);
    const rest = isOpen(id, false) ? [] : rows.splice(sheetRowsAtFirst);
    const body = element("tbody", {}, ...rows);
    const made = element("table", { className: "sheet" }, head, body);
    if (rest.length === 0) return [made];
    const more = element("button", {}, `Show ${counted(rest.length, "more row")}`);
    more.onclick = () => {
        setOpen(id, true);
        body.append(...rest);
        more.remove();
    };
    return [made, more];
}

/** @param {import("./payload.js").Sheet} sheet @param {Model} model */
export function sheetElements(sheet, model) {
    return sheet.flatMap(({ title, facts, picture, table, notes }) => {
        const terms = facts.flatMap(([label, text]) => [element("dt", {}, label), element("dd", {}, text)]);
        const body = [
            ...(terms.length > 0 ? [element("dl", {}, ...terms)] : []),
            ...(picture ? [element("figure", {}, chartElement(picture, model))] : []),
            ...(table ? sheetTable(table, title, model) : []),
            ...notes.map(({ text, isWarning }) => note(text, isWarning)),
        ];
        return title !== "" && body.length > 0 ? [element("h2", {}, title), ...body] : body;
    });
}

/** What the tables that were worked out beforehand are of. @param {import("./payload.js").Profile} profile */
export function pageScopeText({ filter }) {
    return filter === "" ? "the whole run" : `what the page holds (${filter})`;
}
