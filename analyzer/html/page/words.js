// Puts figures into words, and fits words into room.

/** @typedef {"time" | "count" | "bytes" | "watts"} Unit Time is in microseconds. */

const countFormat = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

/** @param {number} count @param {string} noun */
export function counted(count, noun) {
    return `${countFormat.format(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** Shows 0.0% and 100.0% only for exactly that. @param {number} part @param {number} whole */
export function percentText(part, whole) {
    const percent = whole === 0 ? 0 : (100 * part) / whole;
    if (percent > 0 && percent < 0.05) return "<0.1%";
    return `${(percent > 99.9 && percent < 100 ? 99.9 : percent).toFixed(1)}%`;
}

/** In the unit that suits it. @param {number} microseconds */
export function lengthText(microseconds) {
    if (microseconds < 1000) return `${Math.round(microseconds)} µs`;
    return microseconds < 1e6
        ? `${Number((microseconds / 1e3).toFixed(2))} ms`
        : `${(microseconds / 1e6).toFixed(3)} s`;
}

/** For what was timed to the nanosecond. @param {number} microseconds */
export function exactLengthText(microseconds) {
    if (microseconds < 1) return `${Math.round(1000 * microseconds)} ns`;
    return microseconds < 100 ? `${Number(microseconds.toFixed(2))} µs` : lengthText(microseconds);
}

/** With the digits that tell it from a moment `detail` later. @param {number} microseconds @param {number} detail */
export function momentText(microseconds, detail) {
    const digits = Math.min(Math.max(Math.ceil(6 - Math.log10(detail) - 1e-9), 0), 9);
    return `${(microseconds / 1e6).toFixed(digits)} s`;
}

/** @param {number} from @param {number} to */
export function rangeText(from, to) {
    const detail = to > from && to - from < 1 ? 0.001 : Math.min(Math.max((to - from) / 10, 1), 1000);
    return `from ${momentText(from, detail)} to ${momentText(to, detail)}`;
}

/** @param {number} amount @param {Unit} unit */
export function amountText(amount, unit) {
    if (unit === "time") return amount > 0 && amount < 500 ? "<0.001 s" : momentText(amount, 1000);
    if (unit === "watts") return `${amount.toFixed(1)} W`;
    if (unit === "count") return countFormat.format(amount);
    const power = Math.min(Math.floor(Math.log2(Math.max(amount, 1)) / 10), 4);
    return `${(amount / 1024 ** power).toFixed(power === 0 ? 0 : 1)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** @param {string} text */
export function capitalized(text) {
    return text.charAt(0).toUpperCase() + text.slice(1);
}

/** As one word of a shell's command. @param {string} text */
export function shellWord(text) {
    return /^[\w./:@+-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

/** @param {string} text @param {number} letters */
export function cutText(text, letters) {
    if (text.length <= letters) return text;
    return letters < 3 ? "" : `${text.slice(0, letters - 1)}…`;
}

/** A qualified name loses its scopes before its own end. @param {string} name @param {number} letters */
export function cutName(name, letters) {
    if (name.length <= letters) return name;
    let depth = 0;
    let own = 0;
    for (const { 0: sign, index } of name.matchAll(/::|\.(?=[A-Za-z_])|[<([]|[>)\]]/g)) {
        if (sign !== "::" && sign !== ".") depth += "<([".includes(sign) ? 1 : -1;
        else if (depth === 0) own = index + sign.length;
    }
    return name.length - own < letters ? `…${name.slice(1 - letters)}` : cutText(name.slice(own), letters);
}
