// A sortable table whose rows open into a tree.
import { element, shareCell, shortName } from "./dom.js";
import { moduleOf } from "./payload.js";
import { remember, state, update } from "./state.js";

/**
 * @typedef {import("./trees.js").Branch} Branch
 * @typedef {{key: string, title: string, weightOf: (branch: Branch, depth: number) => number}} WeightColumn
 * @typedef {{selection: import("./selection.js").Selection, roots: Branch[], weights: WeightColumn[],
 *            matches: boolean[], opensHotPath?: boolean, limit?: number}} TreeOptions
 * @typedef {{branch: Branch, depth: number, parent: HTMLElement | null, isOpen: boolean}} TreeRow
 */

const rowsAtOnce = 200;
const deepestIndent = 40;
const longestHotPath = 60;

export class TreeTable {
    /** @param {TreeOptions} options */
    constructor(options) {
        this.options = options;
        /** @type {WeakMap<Element, TreeRow>} */
        this.rows = new WeakMap();
        const keys = [...options.weights.map((column) => column.key), "name", "module"];
        /** A key, with a minus in front for the other direction. */
        this.sort = keys.includes(state.sort.replace("-", "")) ? state.sort : keys[0];
        this.body = element("tbody", {}, ...this.makeRows(options.roots, 0, null));
        this.table = element("table", { className: "wide", role: "treegrid" }, this.makeHead(), this.body);
        const first = /** @type {HTMLElement | null} */ (this.body.firstElementChild);
        if (first) first.tabIndex = 0;
        if (options.opensHotPath) this.openHotPath();
    }

    makeHead() {
        /** @param {string} key @param {string} title @param {number} colSpan */
        const heading = (key, title, colSpan) => {
            const onclick = () => update({ sort: this.sort === key ? `-${key}` : key }, false);
            const cell = element("th", { colSpan }, element("button", { onclick, name: `sort-${key}` }, title));
            const isAscending = (colSpan === 1) === (this.sort === key);
            if (this.sort.replace("-", "") === key) cell.ariaSort = isAscending ? "ascending" : "descending";
            return cell;
        };
        const weights = this.options.weights.map(({ key, title }) => heading(key, title, 2));
        return element(
            "thead",
            {},
            element("tr", {}, ...weights, heading("name", "Function", 1), heading("module", "Module", 1)),
        );
    }

    /** @param {Branch[]} branches @param {number} depth */
    sorted(branches, depth) {
        const { profile } = this.options.selection;
        const key = this.sort.replace("-", "");
        const column = this.options.weights.find((other) => other.key === key);
        /** @param {Branch} branch */
        const valueOf = (branch) => {
            if (column) return -column.weightOf(branch, depth);
            return key === "name" ? profile.names[branch.frame] : moduleOf(profile, branch.frame).name;
        };
        const sign = this.sort === key ? 1 : -1;
        return branches
            .map((branch) => ({ branch, value: valueOf(branch) }))
            .sort((one, other) =>
                one.value === other.value
                    ? other.branch.weight - one.branch.weight
                    : one.value < other.value
                      ? -sign
                      : sign,
            )
            .map(({ branch }) => branch);
    }

    /** @param {Branch[]} branches @param {number} depth @param {HTMLElement | null} parent @returns {HTMLElement[]} */
    makeRows(branches, depth, parent) {
        const all = this.sorted(branches, depth);
        const shown = all.splice(0, (depth === 0 && this.options.limit) || rowsAtOnce);
        const rows = shown.map((branch) => this.makeRow(branch, depth, parent));
        if (all.length === 0) return rows;
        const button = element("button", {}, `Show more of the other ${all.length.toLocaleString("en-US")}`);
        const more = element(
            "tr",
            {},
            element("td", { colSpan: 2 * this.options.weights.length }),
            element("td", {}, button),
        );
        more.ariaLevel = String(depth + 1);
        button.onclick = () => more.replaceWith(...this.makeRows(all, depth, parent));
        return [...rows, more];
    }

    /** @param {Branch} branch @param {number} depth @param {HTMLElement | null} parent */
    makeRow(branch, depth, parent) {
        const { selection, weights, matches } = this.options;
        const row = element("tr", { tabIndex: -1, ariaLevel: String(depth + 1) });
        for (const { weightOf } of weights) {
            const weight = weightOf(branch, depth);
            row.append(
                shareCell(weight, selection.whole),
                element("td", { className: "number faint" }, weight ? selection.text(weight) : ""),
            );
        }
        const name = selection.profile.names[branch.frame];
        const twist = element("span", { className: "twist", onclick: () => this.toggle(row) });
        if (branch.children().length > 0) [twist.textContent, row.ariaExpanded] = ["▸", "false"];
        twist.style.marginLeft = `${12 * Math.min(depth, deepestIndent)}px`;
        const showSource = () => update({ view: "code", frame: branch.frame });
        const isListed = selection.profile.listings.some((listing) => listing.frame === branch.frame);
        const label = element("span", isListed ? { className: "link", onclick: showSource } : {}, shortName(name));
        row.append(
            element("td", { className: matches[branch.frame] ? "name found" : "name", title: name }, twist, label),
            element("td", { className: "module" }, moduleOf(selection.profile, branch.frame).name),
        );
        // That view is of the chosen function, so it takes more than the focus to choose another there.
        row.onfocus = () => state.view !== "callers" && remember({ frame: branch.frame });
        row.ondblclick = () => update({ view: "callers", frame: branch.frame });
        row.onkeydown = (event) => {
            if (event.key === "Enter") showSource();
            if (event.key === "s" || event.key === "c") remember({ frame: branch.frame });
            if (this.move(row, event.key)) event.preventDefault();
        };
        this.rows.set(row, { branch, depth, parent, isOpen: false });
        return row;
    }

    /** @param {HTMLElement} row */
    toggle(row) {
        const about = /** @type {TreeRow} */ (this.rows.get(row));
        if (row.ariaExpanded === null) return [];
        about.isOpen = !about.isOpen;
        row.ariaExpanded = String(about.isOpen);
        /** @type {Element} */ (row.querySelector(".twist")).textContent = about.isOpen ? "▾" : "▸";
        while (Number(row.nextElementSibling?.ariaLevel) > about.depth + 1) row.nextElementSibling?.remove();
        const children = about.isOpen ? this.makeRows(about.branch.children(), about.depth + 1, row) : [];
        row.after(...children);
        return children;
    }

    /** Opens each row that holds most of its parent. */
    openHotPath() {
        let rows = Array.from(this.body.rows, (row) => /** @type {HTMLElement} */ (row));
        let above = this.options.roots.reduce((sum, branch) => sum + branch.weight, 0);
        for (let depth = 0; depth < longestHotPath; ++depth) {
            const half = above / 2;
            const hot = rows.find((row) => (this.rows.get(row)?.branch.weight ?? 0) >= half);
            if (!hot) return;
            above = this.rows.get(hot)?.branch.weight ?? 0;
            rows = this.toggle(hot);
        }
    }

    /** @param {HTMLElement} row @param {string} key @returns {boolean} Whether the key was an arrow. */
    move(row, key) {
        const { isOpen, parent } = /** @type {TreeRow} */ (this.rows.get(row));
        if (!key.startsWith("Arrow")) return false;
        if (key === (isOpen ? "ArrowLeft" : "ArrowRight")) {
            this.toggle(row);
            return true;
        }
        const next =
            key === "ArrowLeft" ? parent : key === "ArrowUp" ? row.previousElementSibling : row.nextElementSibling;
        /** @type {HTMLElement | null} */ (next?.querySelector("button") ?? next)?.focus();
        return true;
    }
}
