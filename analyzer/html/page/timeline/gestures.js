// What the pointer and the wheel do on the timeline, its axis and the stack chart.
import { placeInPicture } from "../dom.js";
import { state, update } from "../state.js";
import { overviewHeight } from "./axis.js";
import { hideTip, showTip } from "./tip.js";
import { fitRange, fitWindow, windowAround, zoomedWindow } from "./window.js";

/**
 * @typedef {import("./timeline.js").Timeline} Timeline
 * @typedef {(time: number, y: number) => {what: import("./scene.js").Pointed | null | undefined, whose: string}} Finder
 */

const leastDrag = 3;
const wheelPixelsPerDoubling = 150;
const pixelsPerWheelLine = 30;

/** The wheel alone is left to scroll, unless it `alwaysZooms`. @param {HTMLCanvasElement} canvas @param {Timeline} timeline @param {boolean} alwaysZooms */
function followWheel(canvas, timeline, alwaysZooms) {
    const turn = (/** @type {WheelEvent} */ event) => {
        const unit = event.deltaMode === 0 ? 1 : pixelsPerWheelLine;
        const pans = event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY);
        if (!pans && !alwaysZooms && !event.ctrlKey && !event.metaKey) return;
        event.preventDefault();
        const { scene } = timeline;
        const at = scene.timeAt(event.clientX - canvas.getBoundingClientRect().left);
        const factor = 2 ** ((unit * event.deltaY) / wheelPixelsPerDoubling);
        if (pans) timeline.pan((unit * (event.deltaX || event.deltaY)) / scene.width);
        else timeline.moveTo(zoomedWindow(timeline.profile, factor, at));
    };
    canvas.addEventListener("wheel", turn, { passive: false });
}

/** Dragging the axis pans, and dragging in its strip goes to that part of the run. @param {HTMLCanvasElement} canvas @param {Timeline} timeline */
export function followAxis(canvas, timeline) {
    const { profile } = timeline;
    followWheel(canvas, timeline, true);
    canvas.onpointerdown = (grab) => {
        const { left, right, width, perPixel } = timeline.scene;
        const box = canvas.getBoundingClientRect();
        const move = (/** @type {PointerEvent} */ { clientX }) => {
            const middle = profile.start + ((clientX - box.left) / width) * (profile.end - profile.start);
            const shift =
                grab.clientY - box.top < overviewHeight
                    ? middle - (left + right) / 2
                    : (grab.clientX - clientX) * perPixel;
            timeline.moveTo(fitWindow(profile, left + shift, right + shift));
        };
        canvas.setPointerCapture(grab.pointerId);
        canvas.onpointermove = move;
        move(grab);
    };
    canvas.onpointerup = canvas.onpointercancel = () => (canvas.onpointermove = null);
}

/**
 * Pointing tells, a drag chooses a range, a click chooses a function, and a double click zooms.
 * @param {HTMLCanvasElement} canvas @param {Timeline} timeline @param {Finder} find
 */
export function followPicture(canvas, timeline, find) {
    const { profile } = timeline;
    /** @type {{x: number, time: number} | null} */
    let grabbed = null;
    const findAt = (/** @type {MouseEvent} */ event) => {
        const { x, y } = placeInPicture(canvas, event);
        return find(timeline.scene.timeAt(x), y);
    };
    followWheel(canvas, timeline, false);
    canvas.onpointerdown = (event) => {
        if (event.button !== 0) return;
        const { x } = placeInPicture(canvas, event);
        grabbed = { x, time: timeline.scene.timeAt(x) };
        canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => {
        const { x } = placeInPicture(canvas, event);
        if (grabbed && (timeline.dragged || Math.abs(x - grabbed.x) >= leastDrag)) {
            const times = [grabbed.time, timeline.scene.timeAt(x)];
            return timeline.drag(fitRange(profile, Math.min(...times), Math.max(...times)));
        }
        const { what, whose } = findAt(event);
        if (what) showTip(what, whose, timeline.scene, event);
        else hideTip();
    };
    canvas.onpointerup = (event) => {
        const [range, wasGrabbed] = [timeline.dragged, grabbed !== null];
        timeline.dragged = grabbed = null;
        if (range) return update(range);
        const { shape, functions } = timeline.scene.model;
        const node = wasGrabbed ? findAt(event).what?.node : undefined;
        if (node && functions.keyOf(shape.frame[node]) !== state.function)
            timeline.choose(functions.keyOf(shape.frame[node]));
    };
    canvas.onpointercancel = () => timeline.drag((grabbed = null));
    canvas.onpointerleave = hideTip;
    canvas.ondblclick = (event) => {
        const { what } = findAt(event);
        if (what) timeline.moveTo(windowAround(profile, what.from, what.to));
    };
}
