// A sortable table whose rows open into a tree.
import { followCursor, placeCursor } from "./cursor.js";
import { element, shareCell } from "./dom.js";
import { hashOf } from "./functions.js";
import { isOpen, pointed, remember, setOpen, state, update } from "./state.js";
import { counted } from "./words.js";

/**
 * @typedef {import("./trees.js").Branch} Branch
 * @typedef {{key: string, title: string, weightOf: (branch: Branch, depth: number) => number}} WeightColumn
 * @typedef {object} TreeOptions
 * @property {string} name Tells its rows from those of other tables.
 * @property {import("./main.js").Shown} shown
 * @property {Branch[]} roots
 * @property {WeightColumn[]} weights
 * @property {boolean} [opensHotPath] Also the paths to what a search finds, beside which it shows nothing.
 * @property {number} [hottest] It shows so many at first, and cannot be sorted.
 * @property {number} [subject] The function whose callers or callees it has. The table is then narrow.
 * @typedef {{id: string, depth: number, weight: number, isHot: boolean, isInMatch: boolean}} TreeLevel
 * @typedef {TreeLevel & {branch: Branch, parent: HTMLElement | null}} TreeRow
 */

const rowsAtOnce = 200;
const longestHotPath = 60;
const mostRowsOpenedBySearch = 400;

export class TreeTable {
    /** @param {TreeOptions} options */
    constructor(options) {
        this.options = options;
        this.selection = options.shown.selection;
        this.functions = this.selection.model.functions;
        this.search = options.opensHotPath ? options.shown.search : null;
        this.listed = new Set(this.selection.model.profile.listings.map((listing) => listing.frame));
        /** @type {Map<HTMLElement, TreeRow>} */
        this.rows = new Map();
        const keys = [...options.weights.map((column) => column.key), "name", "module"];
        const [view, sort = ""] = state.sort.split(":");
        /** A key, with a minus in front for the other direction. */
        this.sort = view === state.view && keys.includes(sort.replace("-", "")) ? sort : keys[0];
        const weight = options.roots.reduce((sum, branch) => sum + branch.weight, 0);
        const top = { id: options.name, depth: -1, weight, isHot: options.opensHotPath ?? false, isInMatch: false };
        this.body = element("tbody", {}, ...this.makeRows(options.roots, top, null));
        this.table = element("table", { className: "wide", role: "treegrid" }, this.makeHead(), this.body);
        followCursor(
            this.body,
            (row) => this.choose(row),
            (row, key) => this.press(row, key),
        );
        this.placeFirstCursor();
    }

    placeFirstCursor() {
        const chosen = this.options.subject === undefined ? this.functions.find(state.function) : undefined;
        const rows = [...this.rows];
        const found =
            rows.find(([, { id, branch }]) => id === state.row && branch.frame === (chosen ?? branch.frame)) ??
            rows.find(([, { branch }]) => branch.frame === chosen) ??
            rows.find(([, { branch }]) => this.search?.frames[branch.frame]) ??
            rows[0];
        if (found) placeCursor(found[0]);
    }

    makeHead() {
        const { weights, hottest, subject } = this.options;
        /** @param {string} key @param {string} title @param {number} colSpan */
        const heading = (key, title, colSpan) => {
            if (hottest) return element("th", { colSpan }, title);
            const onclick = () => update({ sort: `${state.view}:${this.sort === key ? "-" : ""}${key}` }, false);
            const cell = element("th", { colSpan }, element("button", { onclick, name: `sort-${key}` }, title));
            const isAscending = (colSpan === 1) === (this.sort === key);
            if (this.sort.replace("-", "") === key) cell.ariaSort = isAscending ? "ascending" : "descending";
            return cell;
        };
        const cells = [...weights.map(({ key, title }) => heading(key, title, 2)), heading("name", "Function", 1)];
        if (subject === undefined) cells.push(heading("module", "Module", 1));
        return element("thead", {}, element("tr", {}, ...cells));
    }

    /** @param {Branch[]} branches @param {number} depth */
    sorted(branches, depth) {
        const key = this.sort.replace("-", "");
        const column = this.options.weights.find((other) => other.key === key);
        /** @param {Branch} branch */
        const valueOf = (branch) => {
            if (column) return -column.weightOf(branch, depth);
            return key === "name" ? this.functions.shown[branch.frame] : this.functions.moduleOf(branch.frame).name;
        };
        const sign = this.sort === key ? 1 : -1;
        return branches
            .map((branch) => ({ branch, value: valueOf(branch) }))
            .sort((one, other) => {
                if (one.value === other.value) return other.branch.weight - one.branch.weight;
                return one.value < other.value ? -sign : sign;
            })
            .map(({ branch }) => branch);
    }

    /**
     * With the rows below those that are open.
     * @param {Branch[]} branches @param {TreeLevel} above @param {HTMLElement | null} parent @returns {HTMLElement[]}
     */
    makeRows(branches, above, parent) {
        const { search } = this;
        const wanted = search && !above.isInMatch ? branches.filter((branch) => branch.leadsTo(search)) : branches;
        const rest = this.sorted(wanted, above.depth + 1);
        const shown = rest.splice(0, (above.depth < 0 && this.options.hottest) || rowsAtOnce);
        const rows = shown.flatMap((branch) => this.makeRow(branch, above, parent));
        if (rest.length === 0) return rows;

        const id = hashOf(`${above.id} ${rest.length}`);
        if (isOpen(id, false)) return [...rows, ...this.makeRows(rest, above, parent)];
        const button = element("button", { tabIndex: -1 }, `Show more of ${counted(rest.length, "other")}`);
        const cells = [element("td", { colSpan: 2 * this.options.weights.length }), element("td", {}, button)];
        const more = element("tr", { tabIndex: -1, ariaLevel: String(above.depth + 2) }, ...cells);
        button.onclick = () => {
            setOpen(id, true);
            const further = this.makeRows(rest, above, parent);
            more.replaceWith(...further);
            placeCursor(further[0]);
            further[0].focus();
        };
        return [...rows, more];
    }

    /** @param {Branch} branch @param {TreeLevel} above @param {HTMLElement | null} parent */
    makeRow(branch, above, parent) {
        const { selection, search } = this;
        const depth = above.depth + 1;
        const key = this.functions.keyOf(branch.frame);
        const about = {
            branch,
            parent,
            depth,
            id: hashOf(`${above.id} ${key}`),
            weight: branch.weight,
            isHot: above.isHot && 2 * branch.weight >= above.weight && depth < longestHotPath,
            isInMatch: above.isInMatch || search?.frames[branch.frame] === 1,
        };
        const row = element("tr", { tabIndex: -1, ariaLevel: String(depth + 1) });
        this.rows.set(row, about);
        for (const { weightOf } of this.options.weights) {
            const weight = weightOf(branch, depth);
            const amount = element("td", { className: "number faint" }, weight ? selection.text(weight) : "");
            row.append(shareCell(weight, selection.whole), amount);
        }
        row.append(...this.nameCells(row, about));
        row.ondblclick = () => update({ view: "callers", function: key });
        if (branch.children().length === 0) return [row];
        const isOnTheWay = search ? !about.isInMatch && this.rows.size < mostRowsOpenedBySearch : about.isHot;
        return [row, ...this.setExpanded(row, isOpen(this.openId(about), isOnTheWay))];
    }

    /** @param {HTMLElement} row @param {TreeRow} about */
    nameCells(row, { branch: { frame }, depth }) {
        const { functions } = this;
        const { subject, shown } = this.options;
        const twist = element("span", {
            className: "twist",
            onclick: () => this.toggle(row),
            ondblclick: (event) => event.stopPropagation(),
        });
        const showSource = () => update({ view: "code", function: functions.keyOf(frame) });
        const label = element(
            "span",
            this.listed.has(frame) ? { className: "link", onclick: showSource } : {},
            functions.shown[frame],
        );
        const text = element("span", {}, label);
        const name = element(
            "td",
            { className: "name", title: functions.describe(frame) },
            element("div", {}, twist, text),
        );
        name.classList.toggle("found", shown.search?.frames[frame] === 1);
        name.style.setProperty("--depth", String(depth));
        const module = functions.moduleOf(frame).name;
        if (subject === undefined) return [name, element("td", { className: "module" }, module)];
        const remark = frame === subject ? " (recursion)" : functions.hasNamesake(frame) ? ` in ${module}` : "";
        text.append(element("span", { className: "faint" }, remark));
        return [name];
    }

    /** A row that was closed must not hide what a later search finds. @param {TreeRow} about */
    openId({ id }) {
        return this.search ? hashOf(`${id} ${this.search.text}`) : id;
    }

    /** @param {HTMLElement} row @param {boolean} opens @returns {HTMLElement[]} The rows that belong below it. */
    setExpanded(row, opens) {
        const about = /** @type {TreeRow} */ (this.rows.get(row));
        row.ariaExpanded = String(opens);
        /** @type {Element} */ (row.querySelector(".twist")).textContent = opens ? "▾" : "▸";
        return opens ? this.makeRows(about.branch.children(), about, row) : [];
    }

    /** @param {HTMLElement} row */
    toggle(row) {
        const about = /** @type {TreeRow} */ (this.rows.get(row));
        if (row.ariaExpanded === null) return;
        const opens = row.ariaExpanded === "false";
        setOpen(this.openId(about), opens);
        for (let next; Number((next = row.nextElementSibling)?.ariaLevel) > about.depth + 1; next?.remove())
            this.rows.delete(/** @type {HTMLElement} */ (next));
        row.after(...this.setExpanded(row, opens));
    }

    /** The view of callers is of the chosen function, so it takes more than the cursor to choose another there. @param {HTMLElement} row */
    choose(row) {
        const about = this.rows.get(row);
        if (!about) return;
        const isOwn = this.options.subject === undefined;
        remember({ row: about.id, function: isOwn ? this.functions.keyOf(about.branch.frame) : state.function });
    }

    /** @param {HTMLElement} row @param {string} key */
    press(row, key) {
        const about = this.rows.get(row);
        if (key === "Enter" && !about) {
            row.querySelector("button")?.click();
            return row;
        }
        if (!about) return null;
        const name = this.functions.keyOf(about.branch.frame);
        if (key === "s" || key === "c") pointed.function ||= name;
        if (key === "Enter") update({ view: "code", function: name });
        if (key !== "ArrowLeft" && key !== "ArrowRight") return null;
        if (row.ariaExpanded === String(key === "ArrowLeft")) {
            this.toggle(row);
            return row;
        }
        return key === "ArrowLeft" ? about.parent : /** @type {HTMLElement | null} */ (row.nextElementSibling);
    }
}
