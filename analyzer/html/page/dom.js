// Makes elements and pens. Text only ever becomes text nodes.
import { percentText } from "./words.js";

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

/**
 * For a picture of any height, of which the canvas holds just what its pane is scrolled to. The canvas is sticky in
 * a parent that takes the picture's height.
 * @param {HTMLElement} pane @param {HTMLCanvasElement} canvas @param {number} width @param {number} height
 */
export function penInView(pane, canvas, width, height) {
    /** @type {HTMLElement} */ (canvas.parentElement).style.height = `${height}px`;
    const seen = Math.min(pane.clientHeight, height);
    const top = Math.min(pane.scrollTop, height - seen);
    const pen = penFor(canvas, width, seen);
    pen.translate(0, -top);
    return { pen, top, bottom: top + seen };
}

/** From the corner of the picture that the canvas shows. @param {HTMLCanvasElement} canvas @param {MouseEvent} event */
export function placeInPicture(canvas, { clientX, clientY }) {
    const { left, top } = /** @type {HTMLElement} */ (canvas.parentElement).getBoundingClientRect();
    return { x: clientX - left, y: clientY - top };
}

/** Brings it to the middle of its pane, unless it is in sight. @param {Element | null | undefined} target */
export function reveal(target) {
    const pane = target?.closest(".scroll");
    if (!target || !pane) return;
    const [own, room] = [target.getBoundingClientRect(), pane.getBoundingClientRect()];
    const heading = pane.querySelector("th")?.offsetHeight ?? 0;
    if (own.top < room.top + heading || own.bottom > room.bottom)
        pane.scrollTop += (own.top + own.bottom - room.top - room.bottom) / 2;
}
