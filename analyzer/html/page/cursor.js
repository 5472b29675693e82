// A table's cursor: the one row that Tab stops at, and that stays marked while the keyboard is elsewhere.

/** @type {Record<string, number>} */
const rowsByKey = { ArrowUp: -1, ArrowDown: 1, PageUp: -15, PageDown: 15, Home: -Infinity, End: Infinity };

/** @param {HTMLElement} row */
export function placeCursor(row) {
    const old = /** @type {HTMLElement | null | undefined} */ (row.parentElement?.querySelector(".cursor"));
    old?.classList.remove("cursor");
    if (old) old.tabIndex = -1;
    row.classList.add("cursor");
    row.tabIndex = 0;
}

/**
 * Lets the pointer and the keys move the cursor among the rows that can take the focus.
 * @param {HTMLElement} body
 * @param {(row: HTMLElement) => void} onMove Called only when the reader moves it.
 * @param {(row: HTMLElement, key: string) => HTMLElement | null | undefined} [press] Handles another key, and says
 *     where the cursor is after it.
 */
export function followCursor(body, onMove, press) {
    /** @param {Event} event @returns {HTMLElement | null} */
    const rowOf = ({ target }) => /** @type {Element} */ (target).closest("tr[tabindex]");
    /** @param {HTMLElement | null} row */
    const moveTo = (row) => {
        if (!row) return;
        placeCursor(row);
        row.focus({ preventScroll: true });
        onMove(row);
    };
    body.onmousedown = (event) => moveTo(rowOf(event));
    body.onkeydown = (event) => {
        const row = rowOf(event);
        if (!row || event.ctrlKey || event.metaKey || event.altKey) return;
        let next = press?.(row, event.key);
        if (!next && Object.hasOwn(rowsByKey, event.key)) {
            const rows = /** @type {HTMLElement[]} */ ([...body.querySelectorAll("tr[tabindex]")]);
            next = rows[Math.min(Math.max(rows.indexOf(row) + rowsByKey[event.key], 0), rows.length - 1)];
        }
        if (!next) return;
        event.preventDefault();
        if (!next.isConnected) return;
        moveTo(next);
        next.scrollIntoView({ block: "nearest", inline: "start" });
    };
}
