// The header, the tabs and the keys.
import { byId, element } from "./dom.js";
import { invertFlame } from "./flame.js";
import { state, update } from "./state.js";

const systemIsDark = window.matchMedia("(prefers-color-scheme: dark)");
const choiceList = /** @type {HTMLSelectElement} */ (byId("choice"));
const threadList = /** @type {HTMLSelectElement} */ (byId("thread"));
const searchBox = /** @type {HTMLInputElement} */ (byId("search"));

function currentTheme() {
    return state.theme === "dark" || (state.theme !== "light" && systemIsDark.matches) ? "dark" : "light";
}

const switchTheme = () => update({ theme: currentTheme() === "dark" ? "light" : "dark" }, false);
const selectAll = () => update({ from: 0, to: 0, thread: -1 });
const showHelp = () => /** @type {HTMLDialogElement} */ (byId("help")).showModal();

/** Goes to a view, and gives it the keyboard. @param {string} view */
function enterView(view) {
    update({ view });
    queueMicrotask(() =>
        /** @type {HTMLElement | null} */ (document.querySelector('main [tabindex="0"]'))?.focus({
            preventScroll: true,
        }),
    );
}

/** @param {KeyboardEvent} event @param {string[]} views */
function pressKey(event, views) {
    if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
    if (event.target === searchBox && event.key === "Enter") enterView(state.view);
    if (event.target === searchBox && event.key === "Escape") searchBox.blur();
    if (event.key !== "Escape" && (event.target === searchBox || event.target instanceof HTMLSelectElement)) return;
    /** @type {Record<string, () => void>} */
    const actions = {
        ...Object.fromEntries(views.map((view, index) => [index + 1, () => enterView(view)])),
        "/": () => searchBox.focus(),
        "?": showHelp,
        0: selectAll,
        Escape: () =>
            update(
                state.zoom !== "" && state.view === "flame" && event.target !== searchBox
                    ? { zoom: "" }
                    : { search: "" },
            ),
        c: () => enterView("callers"),
        i: invertFlame,
        r: () => /** @type {HTMLElement} */ (byId("lanes").firstElementChild).focus(),
        s: () => enterView("code"),
        t: switchTheme,
    };
    if (!Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    actions[event.key]();
}

/** @param {import("./payload.js").Profile} profile @param {Map<string, {title: string}>} views */
export function setUpControls(profile, views) {
    document.title = `${profile.title} - Sepia`;
    byId("title").textContent = profile.title;
    choiceList.append(...profile.choices.map(({ label }) => element("option", {}, label)));
    threadList.append(...["All threads", ...profile.threads].map((name) => element("option", {}, name)));
    choiceList.hidden = threadList.hidden = searchBox.hidden = profile.threads.length === 0;
    choiceList.onchange = () => update({ choice: choiceList.selectedIndex });
    threadList.onchange = () => update({ thread: threadList.selectedIndex - 1 });
    searchBox.oninput = () => update({ search: searchBox.value }, false);
    byId("theme").onclick = switchTheme;
    byId("clear").onclick = selectAll;
    byId("show-help").onclick = showHelp;
    for (const [view, { title }] of views) {
        byId("tabs").append(
            element("button", { id: `tab-${view}`, role: "tab", onclick: () => update({ view }) }, title),
        );
    }
    window.onkeydown = (event) => pressKey(event, [...views.keys()]);
    window.onresize = systemIsDark.onchange = () => update({}, false);
    /** @type {HTMLElement} */ (document.querySelector("header")).hidden = false;
}

/** @param {string} view @param {number} choice */
export function showControls(view, choice) {
    document.documentElement.dataset.theme = currentTheme();
    choiceList.selectedIndex = choice;
    threadList.selectedIndex = state.thread + 1;
    if (searchBox.value !== state.search) searchBox.value = state.search;
    byId("clear").hidden = state.to <= state.from && state.thread < 0;
    for (const tab of byId("tabs").children) tab.ariaSelected = String(tab.id === `tab-${view}`);
}
