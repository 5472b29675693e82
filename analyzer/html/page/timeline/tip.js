// Says what is under the pointer: its time and length, and its stack.
import { byId, element } from "../dom.js";
import { pointed } from "../state.js";
import { counted, momentText, rangeText } from "../words.js";

const mostTipFrames = 16;
const tipDistance = 14;

export function hideTip() {
    byId("tip").hidden = true;
    pointed.function = "";
}

/** The innermost frames, and any match further out. @param {number[]} frames @param {import("./scene.js").Scene} scene */
function stackList(frames, { model: { functions }, search }) {
    const match = frames.findIndex((frame) => search?.frames[frame]);
    const items = [];
    let skipped = 0;
    for (const [depth, frame] of frames.entries()) {
        const isShown = depth < mostTipFrames || depth === match;
        if (!isShown) ++skipped;
        if (skipped > 0 && (isShown || depth + 1 === frames.length)) {
            items.push(element("li", { className: "faint" }, counted(skipped, "more caller")));
            skipped = 0;
        }
        if (isShown)
            items.push(element("li", { className: search?.frames[frame] ? "found" : "" }, functions.shown[frame]));
    }
    return element("ol", {}, ...items);
}

/** @param {import("./scene.js").Pointed} what @param {string} whose @param {import("./scene.js").Scene} scene @param {MouseEvent} event */
export function showTip({ title, lines, from, to, node }, whose, scene, { clientX, clientY }) {
    const { shape, functions } = scene.model;
    const frames = shape.stackOf(node ?? 0);
    pointed.function = frames.length > 0 ? functions.keyOf(frames[0]) : "";
    const when = to > from ? rangeText(from, to) : `at ${momentText(from, 1)}`;
    const tip = byId("tip");
    tip.replaceChildren(
        element("strong", {}, title),
        element("p", { className: "faint" }, whose === "" ? when : `${whose}, ${when}`),
        ...lines.map((line) => element("p", {}, line)),
        ...(frames.length > 0 ? [stackList(frames, scene)] : []),
    );
    tip.hidden = false;
    tip.style.left = "0";
    const { offsetWidth: width, offsetHeight: height } = tip;
    const fitsRight = clientX + tipDistance + width < innerWidth;
    tip.style.left = `${fitsRight ? clientX + tipDistance : Math.max(clientX - tipDistance - width, 0)}px`;
    tip.style.top = `${Math.max(Math.min(clientY + tipDistance, innerHeight - height), 0)}px`;
}
