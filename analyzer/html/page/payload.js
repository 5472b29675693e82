// Reads what payload.cpp wrote: a line of JSON, and then columns of unsigned LEB128 numbers.

/**
 * Ids are -1 for none. Times are in microseconds.
 * @typedef {import("./words.js").Unit} Unit
 * @typedef {{from?: number, to?: number, rank?: number, pid?: number, tid?: number, stack?: string[]}} RowLinks
 * @typedef {{cells: (string | [short: string, whole: string])[], depth?: number, links?: RowLinks}} SheetRow
 * @typedef {{columns: {title: string, isNumber: boolean, isTree?: boolean, isFunction?: boolean}[],
 *            rows: SheetRow[]}} SheetTable
 * @typedef {{figure: number, points: [number, number][], ink: number, strength: number, size: number, text: string,
 *            anchor: number, degrees: number, tip: string[], function: string, links: RowLinks}} Shape
 * @typedef {{description: string, width: number, height: number, shapes: Shape[]}} Picture
 * @typedef {{title: string, facts: [string, string][], picture?: Picture | null, table: SheetTable | null,
 *            notes: {text: string, isWarning: boolean}[]}[]} Sheet
 * @typedef {{name: string, title: string, followsWeight: boolean, sheets: (Sheet | null)[]}} ReportView
 *     It has a sheet for each choice if it follows the weight, and else one.
 * @typedef {[address: string, text: string, target: number, targetName: string, frame: number, line: number,
 *            loop: number, inFunction: boolean]} Instruction
 * @typedef {{frame: number, files: string[], lines: [file: number, number: number, text: string][],
 *            frames: [name: string, file: number, line: number, text: string, inlinedAt: number][],
 *            instructions: Instruction[], pieces: [first: number, name: string, isHost: boolean][],
 *            loops: [outer: number, head: number, frame: number][],
 *            places: [site: number, instruction: number, lines: number[]][],
 *            sourceProblems: string[], codeProblems: string[], flow: Flow | null}} Listing
 * @typedef {{notes: [instruction: number, [words: string, targets: string[]]][], tableTargets: number[],
 *            trips: string[]}} Flow What branch records say of a listing, in the whole result.
 * @typedef {([value: number, isUncertain: boolean, verdict: string] | null)[][]} TreeValues By core and metric.
 * @typedef {{cores: {type: string, metrics: [name: string, level: number, description: string][]}[],
 *            whole: TreeValues, sliceMicroseconds: number, ranges: TreeValues[][], sheet: Sheet}} Uarch
 * @typedef {{label: string, name: string, options: string, unit: Unit, series: number[], countsSamples: boolean,
 *            isMoment: boolean, drawn: number, skid: string}} Choice
 *     One that is of a moment, such as the heap's peak, is the same in any range. The timeline has the choice `drawn`.
 * @typedef {{rank: number, pid: number, process: string, tid: number, name: string, isShared: boolean}} LaneNames
 * @typedef {{name: string, unit: Unit, times: number[], values: (number | null)[]}} Counter
 * @typedef {"frameModule" | "nodeFrame" | "nodeParentBack" | "stackNode" | "stackPath" | "stackSite" | "stackNote"
 *           | "pathParent" | "pathSite" | "trackLane" | "trackSeries" | "trackLength" | "sampleGap" | "sampleStack"
 *           | "sampleWeight" | "sampleCount" | "spanTrackLane" | "spanTrackKind" | "spanTrackLength" | "spanGap"
 *           | "spanLength" | "spanLabel" | "strokeStart" | "strokeLength" | "strokeLabel" | "strokeHue"
 *           | "strokeDetails" | "arrowFrom" | "arrowTo"} ColumnName
 * @typedef {{title: string, result: string, filter: string, start: number, end: number, step: number,
 *            limits: string, whyEmpty: string[], summary: Sheet, views: ReportView[], uarch: Uarch | null,
 *            choices: Choice[], firstChoice: number, series: {state: string, isTime: boolean}[],
 *            names: string[], shortNames: string[], modules: {name: string, isKernel: boolean, isScript?: boolean}[],
 *            lanes: LaneNames[], spanKinds: string[], labels: string[],
 *            drawnRows: {lane: number, title: string, spans: number}[], details: string[][],
 *            waitNotes: {text: string, isEstimated: boolean}[], counters: Counter[],
 *            listings: Listing[]} & Record<ColumnName, Float64Array>} Profile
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
