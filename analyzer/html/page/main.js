// Reads the profile, and shows the view that the state asks for.
import { codeView } from "./code_view.js";
import { setUpControls, showControls } from "./controls.js";
import { byId, element, note, secondsText } from "./dom.js";
import { flameView } from "./flame.js";
import { bottomUpView, callersView, summaryView, topDownView } from "./function_views.js";
import { readProfile } from "./payload.js";
import { matchNames } from "./search.js";
import { Selection, Shape } from "./selection.js";
import { followState, state } from "./state.js";
import { threadsView } from "./thread_views.js";
import { Timeline } from "./timeline.js";
import { uarchView } from "./uarch_view.js";

/**
 * @typedef {import("./payload.js").Profile} Profile
 * @typedef {{title: string, make: (shown: import("./function_views.js").Shown) => HTMLElement[], needsSamples?: boolean}} View
 */

/** @param {Profile} profile */
function viewsOf({ cellWeight, uarch, threading, ranks }) {
    /** @type {Map<string, View>} */
    const views = new Map([["summary", { title: "Summary", make: summaryView }]]);
    if (cellWeight.length > 0) {
        views.set("flame", { title: "Flame graph", make: flameView, needsSamples: true });
        views.set("bottom-up", { title: "Bottom-up", make: bottomUpView, needsSamples: true });
        views.set("top-down", { title: "Top-down", make: topDownView, needsSamples: true });
        views.set("callers", { title: "Callers and callees", make: callersView, needsSamples: true });
        views.set("code", { title: "Source and assembly", make: codeView, needsSamples: true });
    }
    if (uarch) views.set("uarch", { title: "Microarchitecture", make: () => uarchView(uarch) });
    if (threading) views.set("threading", { title: "Threading", make: (shown) => threadsView(threading, shown) });
    if (ranks) views.set("ranks", { title: "Ranks", make: (shown) => threadsView(ranks, shown) });
    return views;
}

/** @param {Selection} selection */
function selectionText(selection) {
    const { profile, choice, whole } = selection;
    const range = state.to > state.from ? `from ${secondsText(state.from)} to ${secondsText(state.to)}` : "";
    const terms = [`${selection.text(whole)} of ${choice.label}`, range, profile.threads[state.thread], profile.filter];
    return terms.filter(Boolean).join(", ");
}

/** Keeps the keyboard where it was, in the elements that take the old ones' place. @param {HTMLElement[]} elements */
function replaceView(elements) {
    const main = byId("view");
    const focused = main.contains(document.activeElement) ? document.activeElement : null;
    main.replaceChildren(...elements);
    if (!focused) return;
    const same = main.querySelector(focused.id ? `#${focused.id}` : `[name="${focused.getAttribute("name")}"]`);
    /** @type {HTMLElement | null} */ (same ?? main.querySelector('[tabindex="0"]'))?.focus({ preventScroll: true });
}

/** @param {Profile} profile */
function start(profile) {
    const views = viewsOf(profile);
    const shape = new Shape(profile);
    const timeline = profile.threads.length > 0 ? new Timeline(profile) : null;
    byId("timeline").hidden = !timeline;
    setUpControls(profile, views);
    let selectionKey = "";
    /** @type {Selection} */
    let selection;
    followState(() => {
        if (!profile.threads[state.thread]) state.thread = -1;
        const name = views.has(state.view) ? state.view : "summary";
        const choice = profile.choices[state.choice] ? state.choice : profile.firstChoice;
        const bins =
            state.to > state.from
                ? [state.from, state.to].map((time) => Math.round(time / profile.binMicroseconds))
                : [0, Infinity];
        const key = [choice, state.thread, ...bins].join();
        const weighed = profile.choices[choice] ?? { label: "", isTime: false, series: [], skid: "" };
        if (key !== selectionKey) selection = new Selection(profile, shape, weighed, state.thread, bins[0], bins[1]);
        selectionKey = key;

        showControls(name, choice);
        timeline?.show(selection);
        byId("selection").textContent = selectionText(selection);
        const { make, needsSamples } = /** @type {View} */ (views.get(name));
        const nothing = () => [
            element("div", { className: "scroll" }, note("There are no samples in this selection.")),
        ];
        replaceView(
            needsSamples && selection.whole === 0
                ? nothing()
                : make({ selection, matches: matchNames(profile.names, state.search) }),
        );
    });
    document.body.dataset.ready = String(performance.now());
}

readProfile(byId("payload").textContent ?? "")
    .then(start)
    .catch((error) => {
        byId("view").replaceChildren(
            note(`This page cannot be shown: it is cut short, or the browser is from before 2023. ${error}`, true),
        );
    });
