// Draws a section's picture as SVG. Its colours are variables of page.css, so they follow the theme.
import { update } from "./state.js";
import { rangeAndWindow } from "./timeline/window.js";

/**
 * @typedef {import("./model.js").Model} Model
 * @typedef {import("./payload.js").Shape} ChartShape
 */

// In the order of Ink, Figure and Anchor in picture.h.
const inks = ["text", "faint", "line", "page", "accent", "blue", "green", "yellow", "red", "purple"];
const figures = ["box", "line", "dashes", "dot", "text"];
const anchors = ["start", "middle", "end"];

/** @param {string} tag @param {Record<string, string | number>} attributes @param {...(Node | string)} children */
function svgElement(tag, attributes, ...children) {
    const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
    made.append(...children);
    return made;
}

/** @param {ChartShape} shape */
function figureElement({ figure, points, ink, size, text, anchor, degrees }) {
    const [[x, y], [toX, toY] = [x, y]] = points;
    const fill = `var(--${inks[ink]})`;
    const line = { points: points.join(" "), fill: "none", stroke: fill, "stroke-width": size };
    switch (figures[figure]) {
        case "box": {
            const [width, height] = [Math.abs(toX - x), Math.abs(toY - y)];
            return svgElement("rect", { x: Math.min(x, toX), y: Math.min(y, toY), width, height, fill });
        }
        case "line":
            return svgElement("polyline", line);
        case "dashes":
            return svgElement("polyline", { ...line, "stroke-dasharray": "5 4" });
        case "dot":
            return svgElement("circle", { cx: x, cy: y, r: Math.abs(size), fill });
        default: {
            const transform = `translate(${x} ${y}) rotate(${degrees})`;
            return svgElement("text", { transform, fill, "text-anchor": anchors[anchor] }, text);
        }
    }
}

/** What a click changes, if the page has what the shape leads to. @param {ChartShape} shape @param {Model} model */
function destinationOf({ function: name, links }, model) {
    if (model.functions.find(name) !== undefined) return { view: "code", function: name };
    const strand = model.strands.find(links);
    if (links.from === undefined || links.to === undefined) return strand && { scope: strand.key };
    return { scope: strand?.key ?? "", ...rangeAndWindow(model.profile, links.from, links.to) };
}

/** @param {ChartShape} shape @param {Model} model */
function shapeElement(shape, model) {
    const made = figureElement(shape);
    made.setAttribute("opacity", String(shape.strength));
    if (shape.tip.length > 0) made.append(svgElement("title", {}, shape.tip.join("\n")));
    const destination = destinationOf(shape, model);
    // A label must not take the pointer from what it lies on.
    if (!destination && shape.tip.length === 0) made.classList.add("inert");
    if (!destination) return made;
    made.setAttribute("role", "link");
    // A matrix has too many cells to pass with the Tab key.
    if (figures[shape.figure] !== "box") made.setAttribute("tabindex", "0");
    made.onclick = () => update(destination);
    made.onkeydown = ({ key }) => key === "Enter" && update(destination);
    return made;
}

/** @param {import("./payload.js").Picture} picture @param {Model} model */
export function chartElement({ description, width, height, shapes }, model) {
    const viewBox = `0 0 ${width} ${height}`;
    const chart = svgElement("svg", { class: "chart", viewBox, width, role: "group", "aria-label": description });
    for (const shape of shapes) chart.append(shapeElement(shape, model));
    return chart;
}
