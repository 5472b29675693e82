// The header, the tabs and the keys.
import { byId, element } from "./dom.js";
import { invertFlame } from "./flame.js";
import { pointed, state, update } from "./state.js";

const systemIsDark = window.matchMedia("(prefers-color-scheme: dark)");
const listOf = (/** @type {string} */ id) => /** @type {HTMLSelectElement} */ (byId(id));
const searchBox = () => /** @type {HTMLInputElement} */ (byId("search"));

function currentTheme() {
    return state.theme === "dark" || (state.theme !== "light" && systemIsDark.matches) ? "dark" : "light";
}

const switchTheme = () => update({ theme: currentTheme() === "dark" ? "light" : "dark" }, false);
export const selectAll = () => update({ from: 0, to: 0, scope: "", left: 0, right: 0 });
const showHelp = () => /** @type {HTMLDialogElement} */ (byId("help")).showModal();

/** Goes to a view, and gives it the keyboard. @param {string} view @param {string} [key] A function's. */
function enterView(view, key = "") {
    update({ view, function: key || state.function });
    /** @type {HTMLElement | null} */ (document.querySelector('main [tabindex="0"]'))?.focus({ preventScroll: true });
}

/** @param {KeyboardEvent} event @param {string[]} views @param {Record<string, () => void>} further */
function pressKey(event, views, further) {
    if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
    const isInSearch = event.target === searchBox();
    if (isInSearch && (event.key === "Escape" || event.key === "Enter")) searchBox().blur();
    if (isInSearch && event.key === "Enter") enterView(state.view);
    if (event.key !== "Escape" && (isInSearch || event.target instanceof HTMLSelectElement)) return;
    /** @type {Record<string, () => void>} */
    const actions = {
        ...further,
        ...Object.fromEntries(views.map((view, index) => [index + 1, () => enterView(view)])),
        "/": () => {
            searchBox().focus();
            searchBox().select();
        },
        "?": showHelp,
        0: selectAll,
        Escape: () =>
            update(state.zoom !== "" && state.view === "flame" && !isInSearch ? { zoom: "" } : { search: "" }),
        c: () => enterView("callers", pointed.function),
        i: invertFlame,
        s: () => enterView("code", pointed.function),
        t: switchTheme,
    };
    if (!Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    actions[event.key]();
}

/**
 * @param {import("./model.js").Model} model @param {Map<string, {title: string}>} views
 * @param {Record<string, () => void>} furtherKeys
 */
export function setUpControls({ profile, strands }, views, furtherKeys) {
    document.title = `${profile.title} - Sepia`;
    byId("title").textContent = byId("title").title = profile.title;
    const [choiceList, scopeList] = [listOf("choice"), listOf("thread")];
    choiceList.append(...profile.choices.map(({ label, name }) => element("option", { value: name }, label)));
    for (const { key, name, depth } of strands.all)
        scopeList.append(element("option", { value: key }, "\u00a0\u00a0".repeat(Math.max(depth - 1, 0)) + name));
    choiceList.hidden = profile.choices.length === 0;
    scopeList.hidden = searchBox().hidden = profile.lanes.length === 0;
    choiceList.onchange = () => update({ weight: choiceList.value });
    scopeList.onchange = () => update({ scope: scopeList.value });
    searchBox().oninput = () => update({ search: searchBox().value }, false);
    byId("theme").onclick = switchTheme;
    byId("clear").onclick = selectAll;
    byId("show-help").onclick = showHelp;
    for (const [view, { title }] of views) {
        const tab = element("button", { id: `tab-${view}`, onclick: () => update({ view }) }, title);
        tab.setAttribute("role", "tab");
        byId("tabs").append(tab);
    }
    window.onkeydown = (event) => pressKey(event, [...views.keys()], furtherKeys);
    window.onresize = systemIsDark.onchange = () => update({}, false);
    /** @type {HTMLElement} */ (document.querySelector("header")).hidden = byId("tabs").hidden = false;
}

/** @param {string} view @param {import("./selection.js").Selection} selection */
export function showControls(view, { choice, strand }) {
    document.documentElement.dataset.theme = currentTheme();
    listOf("choice").value = choice.name;
    listOf("thread").value = strand.key;
    if (searchBox().value !== state.search) searchBox().value = state.search;
    for (const tab of byId("tabs").children) tab.ariaSelected = String(tab.id === `tab-${view}`);
}
