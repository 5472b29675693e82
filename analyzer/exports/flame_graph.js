// Zoom and search for the flame graph that flame_graph.cpp draws, which embeds this file.
"use strict";

(() => {
    /**
     * `start` and `share` are fractions of the whole graph.
     * @typedef {{group: Element, box: Element, label: Element, name: string, details: string,
     *            depth: number, start: number, share: number}} Frame
     */

    /** @param {string} id */
    const byId = (id) => /** @type {Element} */ (document.getElementById(id));
    /** @param {Element} element @param {string} name */
    const figure = (element, name) => Number(element.getAttribute(`data-${name}`));

    const picture = document.documentElement;
    const margin = figure(picture, "margin");
    const letterWidth = figure(picture, "letter");
    const leastWidth = figure(picture, "least");

    /** @type {Frame[]} In preorder. */
    const frames = Array.from(byId("frames").children, (group) => {
        const [title, box, label] = Array.from(group.children);
        const [name, details] = (title.textContent ?? "").split("\n");
        const [depth, start, share] = ["depth", "start", "share"].map((key) => figure(group, key));
        return { group, box, label, name, details, depth, start, share };
    });
    const indexOf = new Map(frames.map((frame, index) => [frame.group, index]));
    let zoomed = 0;
    let pattern = "";

    /** @param {Frame} frame @param {number} x @param {number} width */
    function place(frame, x, width) {
        frame.group.classList.toggle("hidden", width < leastWidth);
        if (width < leastWidth) return;
        frame.box.setAttribute("x", x.toFixed(2));
        frame.box.setAttribute("width", (width - Math.min(0.5, width / 4)).toFixed(2));
        frame.label.setAttribute("x", (x + 3).toFixed(2));
        const room = Math.floor((width - 6) / letterWidth);
        const letters = room < 1 ? [] : Array.from(frame.name);
        const cut = room < 3 ? "" : `${letters.slice(0, room - 1).join("")}…`;
        frame.label.textContent = letters.length <= room ? letters.join("") : cut;
    }

    /** @param {number} index */
    function zoom(index) {
        zoomed = index;
        const target = frames[index];
        const whole = picture.getBoundingClientRect().width - 2 * margin;
        let depth = target.depth;
        for (const frame of frames.slice(0, index).reverse()) {
            const isCaller = frame.depth < depth;
            depth = Math.min(depth, frame.depth);
            frame.group.classList.toggle("above", isCaller);
            place(frame, margin, isCaller ? whole : 0);
        }
        let isInside = true;
        for (const frame of frames.slice(index)) {
            isInside &&= frame === target || frame.depth > target.depth;
            const scale = isInside ? whole / target.share : 0;
            frame.group.classList.remove("above");
            place(frame, margin + (frame.start - target.start) * scale, frame.share * scale);
        }
    }

    /**
     * The text as it stands, so that `operator[]` needs no escapes, or else as a regular expression.
     * @param {string} text
     * @returns {(name: string) => boolean}
     */
    function matcher(text) {
        /** @param {string} name */
        const holds = (name) => text !== "" && name.includes(text);
        if (text === "" || frames.some((frame) => holds(frame.name))) return holds;
        try {
            const expression = new RegExp(text, "i");
            return (name) => expression.test(name);
        } catch {
            return holds;
        }
    }

    /** @param {string} text */
    function search(text) {
        pattern = text;
        const matches = matcher(text);
        let share = 0;
        let countedDepth = Infinity;
        for (const frame of frames) {
            const isFound = frame.depth > 0 && matches(frame.name);
            frame.group.classList.toggle("found", isFound);
            if (frame.depth > countedDepth) continue;
            countedDepth = isFound ? frame.depth : Infinity;
            if (isFound) share += frame.share;
        }
        byId("matches").textContent = text === "" ? "" : `${(100 * share).toFixed(1)}% of all is in ${text}`;
    }

    function ask() {
        search(window.prompt("Search for text or a regular expression", pattern) ?? pattern);
    }

    function reset() {
        search("");
        zoom(0);
    }

    /** @param {Event} event */
    const indexAt = (event) => indexOf.get(/** @type {Element} */ (/** @type {Node} */ (event.target).parentNode));

    if (frames.length === 0) return;
    byId("frames").addEventListener("click", (event) => zoom(indexAt(event) ?? zoomed));
    byId("frames").addEventListener("mouseover", (event) => {
        const frame = frames[indexAt(event) ?? 0];
        byId("details").textContent = `${frame.details}: ${frame.name}`;
    });
    byId("search").addEventListener("click", ask);
    byId("reset").addEventListener("click", reset);
    window.addEventListener("keydown", (event) => {
        if (event.key === "Escape") reset();
        if (event.key !== "/" && !(event.key === "f" && (event.ctrlKey || event.metaKey))) return;
        event.preventDefault();
        ask();
    });
    window.addEventListener("resize", () => zoom(zoomed));
    byId("controls").classList.remove("hidden");
    picture.setAttribute("width", "100%");
    zoom(0);
    // The root is at the bottom.
    if (window === window.top) window.scrollTo(0, picture.getBoundingClientRect().height);
})();
