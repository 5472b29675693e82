// What the page shows, which is kept in the URL's fragment so that a view can be bookmarked and sent.

const defaults = {
    view: "summary",
    choice: -1,
    thread: -1,
    /** In microseconds; both 0 for all. */
    from: 0,
    to: 0,
    search: "",
    inverted: 0,
    /** The frames from the root to the zoomed one, joined by dots. */
    zoom: "",
    /** The chosen function. */
    frame: -1,
    sort: "",
    theme: "",
};

/** @typedef {typeof defaults} State */

export const state = { ...defaults };
let show = () => {};

function readFragment() {
    const given = new URLSearchParams(location.hash.slice(1));
    for (const [key, usual] of Object.entries(defaults)) {
        const text = given.get(key) ?? usual;
        const value = typeof usual === "string" ? text : Number.isInteger(Number(text)) ? Number(text) : usual;
        Object.assign(state, { [key]: value });
    }
}

/** Changes the state without showing it. @param {Partial<State>} changes @param {boolean} [isStep] */
export function remember(changes, isStep = false) {
    Object.assign(state, changes);
    const changed = Object.entries(state).filter(
        ([key, value]) => value !== defaults[/** @type {keyof State} */ (key)],
    );
    const fragment = `#${new URLSearchParams(changed.map(([key, value]) => [key, String(value)]))}`;
    if (fragment !== location.hash) history[isStep ? "pushState" : "replaceState"](null, "", fragment);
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
    window.addEventListener("hashchange", refresh);
    refresh();
}
