// What the page shows, which is kept in the URL's fragment so that a view can be bookmarked and sent.

const defaults = {
    view: "summary",
    weight: "",
    /** The key of the chosen thread, process or rank. */
    scope: "",
    /** The chosen range, in microseconds; both 0 for all. */
    from: 0,
    to: 0,
    /** Likewise, what the timeline is zoomed to. */
    left: 0,
    right: 0,
    tall: 0,
    arrows: 1,
    search: "",
    inverted: 0,
    /** The hashes of the functions from the flame graph's root to the zoomed one, joined by dots. */
    zoom: "",
    /** The chosen function, and its chosen line and instruction. */
    function: "",
    line: "",
    address: "",
    /** The id of the row or box at the cursor. An id is a hash of the names that lead there. */
    row: "",
    /** The ids of the rows that were opened, and with a minus of those that were closed, joined by dots. */
    open: "",
    /** "VIEW:COLUMN", with a minus before the column for the other direction. */
    sort: "",
    theme: "",
};

/** @typedef {typeof defaults} State */

// Browsers refuse to change the address more often than this.
const millisecondsBetweenWrites = 150;
const mostOpenRows = 300;

export const state = { ...defaults };
/** The function under the pointer, to which a key applies in place of the chosen one. */
export const pointed = { function: "" };
let show = () => {};
let writeTimer = 0;

function readFragment() {
    const given = new URLSearchParams(location.hash.slice(1));
    for (const [key, usual] of Object.entries(defaults)) {
        const text = given.get(key) ?? usual;
        const value = typeof usual === "string" ? text : Number.isFinite(Number(text)) ? Number(text) : usual;
        Object.assign(state, { [key]: value });
    }
}

/** @param {"pushState" | "replaceState"} how */
function writeFragment(how) {
    clearTimeout(writeTimer);
    writeTimer = 0;
    const changed = Object.entries(state).filter(
        ([key, value]) => value !== defaults[/** @type {keyof State} */ (key)],
    );
    const fragment = `#${new URLSearchParams(changed.map(([key, value]) => [key, String(value)]))}`;
    if (fragment !== (location.hash || "#")) history[how](null, "", fragment);
}

/** Changes the state without showing it. @param {Partial<State>} changes @param {boolean} [isStep] */
export function remember(changes, isStep = false) {
    if (isStep && writeTimer !== 0) writeFragment("replaceState");
    const isAnotherFunction = (changes.function ?? state.function) !== state.function;
    Object.assign(state, isAnotherFunction ? { line: "", address: "" } : {}, changes);
    if (isStep) writeFragment("pushState");
    else writeTimer ||= setTimeout(() => writeFragment("replaceState"), millisecondsBetweenWrites);
}

/** @param {Partial<State>} changes @param {boolean} [isStep] Whether the Back button undoes it. */
export function update(changes, isStep = true) {
    remember(changes, isStep);
    show();
}

/** @param {() => void} draw Called now, and whenever the state changes. */
export function followState(draw) {
    show = draw;
    const refresh = () => {
        readFragment();
        draw();
    };
    window.addEventListener("popstate", refresh);
    refresh();
}

export function hasRange() {
    return state.to > state.from;
}

/** @param {string} id @param {boolean} usually What it is if it was never opened or closed. */
export function isOpen(id, usually) {
    const all = `.${state.open}.`;
    return all.includes(`.${id}.`) || (usually && !all.includes(`.-${id}.`));
}

/** @param {string} id @param {boolean} opens */
export function setOpen(id, opens) {
    const others = state.open.split(".").filter((other) => other !== "" && other !== id && other !== `-${id}`);
    remember({ open: [...others, opens ? id : `-${id}`].slice(-mostOpenRows).join(".") });
}
