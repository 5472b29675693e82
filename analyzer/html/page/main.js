// Reads the profile, and shows the view that the state asks for.
import { codeView } from "./code_view.js";
import { selectAll, setUpControls, showControls } from "./controls.js";
import { byId, element, note, reveal } from "./dom.js";
import { flameView } from "./flame.js";
import { bottomUpView, callersView, scrolling, summaryView, topDownView } from "./function_views.js";
import { Model } from "./model.js";
import { readProfile } from "./payload.js";
import { reportView } from "./report_views.js";
import { Search } from "./search.js";
import { Selection } from "./selection.js";
import { followState, hasRange, pointed, state, update } from "./state.js";
import { stackChartView } from "./timeline/stack_chart.js";
import { Timeline } from "./timeline/timeline.js";
import { uarchView } from "./uarch_view.js";
import { rangeText } from "./words.js";

/**
 * @typedef {import("./payload.js").Profile} Profile
 * @typedef {{selection: Selection, search: Search | null}} Shown
 * @typedef {{title: string, make: (shown: Shown) => HTMLElement[], needsSamples?: boolean}} View
 */

/** @type {import("./payload.js").Choice} */
const noChoice = {
    label: "samples",
    name: "",
    options: "",
    unit: "count",
    series: [],
    countsSamples: false,
    isMoment: false,
    drawn: -1,
    skid: "",
};

/** @param {Profile} profile @param {Timeline | null} timeline */
function viewsOf({ sampleWeight, uarch, views: reports }, timeline) {
    /** @type {Map<string, View>} */
    const views = new Map([["summary", { title: "Summary", make: summaryView }]]);
    if (sampleWeight.length > 0 && timeline) {
        views.set("flame", { title: "Flame graph", make: flameView, needsSamples: true });
        views.set("bottom-up", { title: "Bottom-up", make: bottomUpView, needsSamples: true });
        views.set("top-down", { title: "Top-down", make: topDownView, needsSamples: true });
        views.set("callers", { title: "Callers and callees", make: callersView, needsSamples: true });
        views.set("code", { title: "Source and assembly", make: codeView, needsSamples: true });
        views.set("stacks", { title: "Stack chart", make: (shown) => stackChartView(shown, timeline) });
    }
    if (uarch) views.set("uarch", { title: "Microarchitecture", make: (shown) => uarchView(uarch, shown) });
    for (const view of reports) views.set(view.name, { title: view.title, make: (shown) => reportView(view, shown) });
    return views;
}

/** Why there is nothing to show, and the ways out. @param {Selection} selection */
function emptySelection(selection) {
    const { model, choice, strand } = selection;
    const whose = strand === model.strands.root ? "" : ` in ${strand.name}`;
    const when = hasRange() ? ` ${rangeText(state.from, state.to)}` : "";
    const filter =
        model.profile.filter === "" ? "" : ` This page holds only a part of the run: ${model.profile.filter}.`;
    const buttons = model.profile.choices
        .filter((other) => selection.weighLanes(other).some(Boolean))
        .slice(0, 4)
        .map(({ name, label }) => element("button", { onclick: () => update({ weight: name }) }, `Show ${label}`));
    if (whose + when !== "") buttons.push(element("button", { onclick: selectAll }, "Show all (0)"));
    const cause = note(`There are no samples of ${choice.label}${whose}${when}.${filter}`);
    return [scrolling(cause, element("p", { className: "choices" }, ...buttons))];
}

/**
 * The new elements take over the keyboard. Their panes stay scrolled as they were, or else go to their cursors.
 * @param {() => HTMLElement[]} make @param {boolean} isSamePlace
 */
function replaceView(make, isSamePlace) {
    const main = byId("view");
    const panes = () => [...main.querySelectorAll(".scroll")];
    const focused = main.contains(document.activeElement) ? document.activeElement : null;
    const focusedPane = panes().findIndex((pane) => pane.contains(focused));
    const scrolls = panes().map(({ scrollLeft, scrollTop }) => [scrollLeft, scrollTop]);
    main.replaceChildren(...make());
    panes().forEach((pane, index) => {
        if (isSamePlace && scrolls[index]) pane.scrollTo(scrolls[index][0], scrolls[index][1]);
        else reveal(pane.querySelector(".cursor"));
    });
    if (!focused) return;
    const same = main.querySelector(focused.id ? `#${focused.id}` : `[name="${focused.getAttribute("name")}"]`);
    const cursors = [panes()[focusedPane], main].map((place) => place?.querySelector('[tabindex="0"]'));
    /** @type {HTMLElement | null} */ (same ?? cursors[0] ?? cursors[1])?.focus({ preventScroll: true });
}

/** What the state asks for, with whatever of `before` still holds. @param {Model} model @param {Shown | null} before @returns {Shown} */
function shownNow(model, before) {
    const { choices, firstChoice } = model.profile;
    const choice = choices.find(({ name }) => name === state.weight) ?? choices[firstChoice] ?? noChoice;
    const strand = model.strands.named(state.scope);
    const [from, to] = hasRange() ? [state.from, state.to] : [0, Infinity];
    const old = before?.selection;
    const isSame = old?.choice === choice && old.strand === strand && old.from === from && old.to === to;
    const text = state.search.trim();
    return {
        selection: isSame ? old : new Selection(model, choice, strand, from, to),
        search: text === "" ? null : before?.search?.text === text ? before.search : new Search(model, text),
    };
}

/** @param {Profile} profile */
function start(profile) {
    const model = new Model(profile);
    const hasRows = profile.lanes.length + profile.counters.length + profile.spanTrackLength.length > 0;
    /** @type {Map<string, View> | undefined} */
    let views;
    /** @type {Timeline | null} */
    let timeline = null;
    /** @type {Shown | null} */
    let before = null;
    let place = "";
    followState(() => {
        const shown = shownNow(model, before);
        if (!views) {
            timeline = hasRows ? new Timeline(shown) : null;
            views = viewsOf(profile, timeline);
            setUpControls(model, views, timeline?.actions() ?? {});
            byId("unready").remove();
        }
        const name = views.has(state.view) ? state.view : "summary";
        const { make, needsSamples } = /** @type {View} */ (views.get(name));
        pointed.function = "";
        showControls(name, shown.selection);
        timeline?.show(shown);

        const subject = name === "callers" || name === "code" ? state.function : "";
        const here = JSON.stringify([name, subject, state.sort, state.inverted, state.search]);
        const isEmpty = needsSamples && shown.selection.whole === 0;
        replaceView(() => (isEmpty ? emptySelection(shown.selection) : make(shown)), here === place);
        [before, place] = [shown, here];
    });
    document.body.dataset.ready = String(performance.now());
}

/** @param {unknown} error */
function explainFailure(error) {
    const cause = !document.getElementById("end")
        ? "its file is cut short. Copy it again, or make it anew with 'sepia report html'"
        : "DecompressionStream" in window
          ? `its data is damaged. Make it anew with 'sepia report html' (${error})`
          : "this browser is too old. Any from 2023 or later will do";
    document.getElementById("unready")?.remove();
    byId("view").replaceChildren(scrolling(note(`This page cannot be shown: ${cause}.`, true)));
}

readProfile(document.getElementById("payload")?.textContent ?? "")
    .then(start)
    .catch(explainFailure);
