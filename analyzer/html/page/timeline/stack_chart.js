// One thread's stacks in order of time, under the timeline and zoomed with it.
import { element, note, penInView } from "../dom.js";
import { boxHeight, labelBox } from "../flame.js";
import { scrolling } from "../function_views.js";
import { rowsNear } from "../tracks.js";
import { lengthText } from "../words.js";
import { followPicture } from "./gestures.js";
import { bestOf } from "./scene.js";

/** @typedef {import("./scene.js").Scene} Scene */

/** By column, the node of one of its samples, and of a match if it has one; 0 for none. @param {Scene} scene @param {number} lane */
function nodesByColumn(scene, lane) {
    const { model, search } = scene;
    const nodes = new Int32Array(scene.width);
    for (const track of model.tracksOf([lane], scene.choice)) {
        for (let [row, last] = rowsNear(track, scene.left, scene.right); row < last; ++row) {
            const node = model.profile.stackNode[track.item[row]];
            const first = Math.round(scene.xOf(track.start[row]));
            const end = Math.min(Math.max(Math.round(scene.xOf(track.end[row])), first + 1), scene.width);
            for (let x = Math.max(first, 0); x < end; ++x) {
                if (!search?.nodes[nodes[x]]) nodes[x] = node;
            }
        }
    }
    return nodes;
}

/** The calls at one depth: runs of columns with the same node. @param {Int32Array} nodes Are moved up to that depth. @param {import("../model.js").Shape} shape @param {number} depth */
function callsAt(nodes, shape, depth) {
    /** @type {{node: number, x: number, end: number}[]} */
    const calls = [];
    for (let x = 0; x < nodes.length; ++x) {
        while (shape.depth[nodes[x]] > depth) nodes[x] = shape.parent[nodes[x]];
        if (shape.depth[nodes[x]] < depth) continue;
        const last = calls[calls.length - 1];
        if (last?.node === nodes[x] && last.end === x) ++last.end;
        else calls.push({ node: nodes[x], x, end: x + 1 });
    }
    return calls;
}

/** @param {import("../main.js").Shown} shown @param {import("./timeline.js").Timeline} timeline */
export function stackChartView({ selection }, timeline) {
    const { profile, shape, functions, strands } = selection.model;
    if (profile.step > 0)
        return [scrolling(note("This view needs single samples, and this page has only their sums."))];
    const threads = selection.strand.lanes.filter((lane) => !profile.lanes[lane].isShared);
    const lane = bestOf(threads, (other) => selection.byLane[other]);
    if (lane === undefined)
        return [scrolling(note("These threads share a row, so their stacks cannot be told apart."))];
    const { name } = strands.ofLane(lane);

    const canvas = element("canvas", { id: "stacks", ariaLabel: `The stacks of ${name} over time` });
    const choosing =
        threads.length > 1 ? ", the busiest thread of the selection. Click a name above for another." : ".";
    const about = `The stacks of ${name}${choosing} Each pixel shows one of its samples, so zoom in to see them all.`;
    const pane = scrolling(
        element("p", { className: "faint" }, about),
        element("div", { className: "picture" }, canvas),
    );
    pane.classList.add("over-time");
    const nodesOf = (/** @type {Scene} */ scene) => scene.keep(canvas, () => nodesByColumn(scene, lane));

    timeline.follower = (scene) => {
        const nodes = nodesOf(scene).slice();
        const deepest = nodes.reduce((most, node) => Math.max(most, shape.depth[node]), 1);
        const { pen, top, bottom } = penInView(pane, canvas, scene.width, deepest * boxHeight);
        for (let depth = Math.ceil(bottom / boxHeight); depth > top / boxHeight; --depth) {
            const y = (depth - 1) * boxHeight;
            for (const { node, x, end } of callsAt(nodes, shape, depth)) {
                const frame = shape.frame[node];
                pen.fillStyle = scene.search?.frames[frame] ? scene.colour("found") : functions.colourOf(frame);
                pen.fillRect(x, y, end - x - Number(end - x > 3), boxHeight - 1);
                labelBox(pen, functions.shown[frame], x, y + boxHeight / 2, end - x);
            }
        }
        timeline.drawRange(pen, top, bottom);
    };
    pane.onscroll = () => timeline.redraw();
    followPicture(canvas, timeline, (time, y) => {
        const { scene } = timeline;
        const calls = callsAt(nodesOf(scene).slice(), shape, Math.floor(y / boxHeight) + 1);
        const call = calls.find(({ x, end }) => scene.xOf(time) >= x && scene.xOf(time) < end);
        if (!call) return { what: null, whose: name };
        const [from, to] = [scene.timeAt(call.x), scene.timeAt(call.end)];
        const title = `${functions.describe(shape.frame[call.node])}: about ${lengthText(to - from)} in sight`;
        return { what: { title, lines: [], from, to, node: call.node }, whose: name };
    });
    queueMicrotask(() => timeline.follower?.(timeline.scene));
    return [pane];
}
