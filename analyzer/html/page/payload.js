// Reads what payload.cpp wrote: a line of JSON, and then columns of unsigned LEB128 numbers.

/**
 * Ids are -1 for none. Times are in microseconds.
 * @typedef {{columns: {title: string, isNumber: boolean}[], rows: string[][]}} SheetTable
 * @typedef {{title: string, facts: [string, string][], table: SheetTable | null,
 *            notes: {text: string, isWarning: boolean}[]}[]} Sheet
 * @typedef {[address: string, text: string, target: number, targetName: string, frame: number, line: number,
 *            loop: number, inFunction: boolean]} Instruction
 * @typedef {{frame: number, files: string[], lines: [file: number, number: number, text: string][],
 *            frames: [name: string, file: number, line: number, text: string, inlinedAt: number][],
 *            instructions: Instruction[], pieces: [first: number, name: string, isHost: boolean][],
 *            loops: [outer: number, head: number, frame: number][],
 *            places: [site: number, instruction: number, lines: number[]][],
 *            sourceProblems: string[], codeProblems: string[]}} Listing
 * @typedef {([value: number, isUncertain: boolean, verdict: string] | null)[][]} TreeValues By core and metric.
 * @typedef {{cores: {type: string, metrics: [name: string, level: number, description: string][]}[],
 *            whole: TreeValues, sliceMicroseconds: number, ranges: TreeValues[][], sheet: Sheet}} Uarch
 * @typedef {[thread: number, kind: string, start: number, length: number, label: string]} Span
 * @typedef {{label: string, isTime: boolean, series: number[], skid: string}} Choice
 * @typedef {"frameModule" | "nodeFrame" | "nodeParentBack" | "stackNode" | "stackPath" | "stackSite" | "pathParent"
 *           | "pathSite" | "runBin" | "runThread" | "runSeries" | "runLength" | "cellStackStep" | "cellWeight"
 *           | "statePercent"} ColumnName
 * @typedef {{title: string, filter: string, summary: Sheet, threading: Sheet | null, ranks: Sheet | null,
 *            uarch: Uarch | null, choices: Choice[], firstChoice: number, names: string[],
 *            modules: {name: string, isKernel: boolean, isScript?: boolean}[],
 *            threads: string[], spans: Span[], bins: number,
 *            binMicroseconds: number, listings: Listing[]} & Record<ColumnName, Float64Array>} Profile
 */

/** @param {string} base64 */
async function unpack(base64) {
    const text = atob(base64);
    const packed = new Uint8Array(text.length);
    for (let at = 0; at < text.length; ++at) packed[at] = text.charCodeAt(at);
    const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
    return new Uint8Array(await new Response(stream).arrayBuffer());
}

/** @param {string} base64 @returns {Promise<Profile>} */
export async function readProfile(base64) {
    const bytes = await unpack(base64);
    let at = bytes.indexOf(10) + 1;
    const profile = JSON.parse(new TextDecoder().decode(bytes.subarray(0, at)));
    for (const [name, length] of profile.columns) {
        const column = new Float64Array(length);
        for (let row = 0; row < length; ++row) {
            let value = 0;
            let scale = 1;
            for (; bytes[at] >= 128; scale *= 128) value += (bytes[at++] - 128) * scale;
            column[row] = value + bytes[at++] * scale;
        }
        profile[name] = column;
    }
    return profile;
}

/** @param {Profile} profile @param {number} frame */
export function moduleOf(profile, frame) {
    return profile.modules[profile.frameModule[frame] - 1] ?? { name: "", isKernel: false };
}
