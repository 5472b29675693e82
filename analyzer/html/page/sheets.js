// Lays out a report that was worked out beforehand: its facts, tables and notes.
import { element, note } from "./dom.js";

/** @param {import("./payload.js").SheetTable} table */
function sheetTable({ columns, rows }) {
    /** @param {"th" | "td"} tag @param {string[]} texts */
    const row = (tag, texts) =>
        element(
            "tr",
            {},
            ...texts.map((text, at) => element(tag, { className: columns[at].isNumber ? "number" : "" }, text)),
        );
    const head = element(
        "thead",
        {},
        row(
            "th",
            columns.map((column) => column.title),
        ),
    );
    return element("table", {}, head, element("tbody", {}, ...rows.map((texts) => row("td", texts))));
}

/** @param {import("./payload.js").Sheet} sheet */
export function sheetElements(sheet) {
    return sheet.flatMap(({ title, facts, table, notes }) => {
        const terms = facts.flatMap(([label, text]) => [element("dt", {}, label), element("dd", {}, text)]);
        const body = [
            ...(terms.length > 0 ? [element("dl", {}, ...terms)] : []),
            ...(table ? [sheetTable(table)] : []),
            ...notes.map(({ text, isWarning }) => note(text, isWarning)),
        ];
        return title !== "" && body.length > 0 ? [element("h2", {}, title), ...body] : body;
    });
}
