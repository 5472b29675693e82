// Makes elements, and puts figures into words. Text only ever becomes text nodes.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} [properties]
 * @param {...(Node | string)} children
 */
export function element(tag, properties = {}, ...children) {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
}

/** @param {string} id */
export function byId(id) {
    return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} name A variable of page.css. */
export function themeColour(name) {
    return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

/** @param {string} text @param {boolean} [isWarning] */
export function note(text, isWarning = false) {
    return element("p", { className: isWarning ? "note warning" : "note" }, text);
}

/** Shows 0.0% and 100.0% only for exactly that. @param {number} part @param {number} whole */
export function percentText(part, whole) {
    const percent = whole === 0 ? 0 : (100 * part) / whole;
    if (percent > 0 && percent < 0.05) return "<0.1%";
    return `${(percent > 99.9 && percent < 100 ? 99.9 : percent).toFixed(1)}%`;
}

/** @param {number} microseconds */
export function secondsText(microseconds) {
    return microseconds > 0 && microseconds < 500 ? "<0.001 s" : `${(microseconds / 1e6).toFixed(3)} s`;
}

/** A percentage over a bar of its length; blank for nothing. @param {number} part @param {number} whole */
export function shareCell(part, whole) {
    const cell = element("td", { className: "number share" }, part === 0 ? "" : percentText(part, whole));
    cell.style.setProperty("--share", `${whole === 0 ? 0 : (100 * part) / whole}%`);
    return cell;
}

/**
 * Sizes a canvas for the screen's pixels, and returns a pen that draws in the page's.
 * @param {HTMLCanvasElement} canvas @param {number} width @param {number} height
 */
export function penFor(canvas, width, height) {
    const scale = window.devicePixelRatio;
    canvas.width = width * scale;
    canvas.height = height * scale;
    canvas.style.width = `${width}px`;
    canvas.style.height = `${height}px`;
    const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    pen.scale(scale, scale);
    pen.textBaseline = "middle";
    pen.font = `12px ${themeColour("mono")}`;
    return pen;
}

/** @param {string} text @param {number} letters */
export function cutText(text, letters) {
    if (text.length <= letters) return text;
    return letters < 3 ? "" : `${text.slice(0, letters - 1)}…`;
}

/** Without what makes C++ names too long to tell apart: template arguments, and unnamed namespaces. @param {string} name */
export function shortName(name) {
    let short = "";
    let depth = 0;
    for (const piece of name.replaceAll("(anonymous namespace)::", "").split(/(operator(?:<=>|<<?=?|>>?=?|->)|[<>])/)) {
        if (piece === "<") short += depth++ === 0 ? "<…>" : "";
        else if (piece === ">" && depth > 0) --depth;
        else if (depth === 0) short += piece;
    }
    return depth === 0 && name.includes("::") ? short : name;
}
