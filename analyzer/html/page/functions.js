// The names of the profile's frames. Links hold names, and so also work in the page of another run.

/** A few letters that stand for a text in a link (FNV-1a). @param {string} text */
export function hashOf(text) {
    let hash = 0x811c9dc5;
    for (let at = 0; at < text.length; ++at) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
    return (hash >>> 0).toString(36);
}

export class Functions {
    /** @param {import("./payload.js").Profile} profile */
    constructor(profile) {
        this.profile = profile;
        /** As the page shows them: short, and different wherever the whole names differ. */
        this.shown = profile.names.map((name, frame) => profile.shortNames[frame] || name);
        /** Several modules may have a function of one name. @type {Map<string, number[]>} */
        this.byName = new Map();
        profile.names.forEach((name, frame) => {
            if (frame > 0) this.byName.set(name, [...(this.byName.get(name) ?? []), frame]);
        });
        /** @type {string[]} */
        this.colours = [];
    }

    /** @param {number} frame */
    moduleOf(frame) {
        return this.profile.modules[this.profile.frameModule[frame] - 1] ?? { name: "", isKernel: false };
    }

    /** Whether another module has its name too. @param {number} frame */
    hasNamesake(frame) {
        return (this.byName.get(this.profile.names[frame]) ?? []).length > 1;
    }

    /** The whole name, with the module. @param {number} frame */
    describe(frame) {
        const module = this.moduleOf(frame).name;
        return this.profile.names[frame] + (module && ` in ${module}`);
    }

    /** What a link calls it. @param {number} frame */
    keyOf(frame) {
        return this.hasNamesake(frame) ? this.describe(frame) : this.profile.names[frame];
    }

    /** @param {string} key @returns {number | undefined} */
    find(key) {
        return (
            this.byName.get(key)?.[0] ??
            this.byName.get(key.slice(0, key.lastIndexOf(" in ")))?.find((frame) => this.describe(frame) === key)
        );
    }

    /** By name, so that a function keeps its colour. Dark text is legible on each. @param {number} frame */
    colourOf(frame) {
        if (this.colours[frame]) return this.colours[frame];
        const { name, isScript, isKernel } = this.moduleOf(frame);
        const hash = parseInt(hashOf(this.profile.names[frame].slice(0, 200)), 36);
        let colour = `hsl(${16 + (hash % 29)} 82% ${64 + (hash % 13)}%)`;
        if (isKernel) colour = `hsl(${165 + (hash % 30)} 35% ${66 + (hash % 9)}%)`;
        if (isScript) colour = `hsl(${75 + (hash % 35)} 45% ${62 + (hash % 11)}%)`;
        return (this.colours[frame] = name === "" ? "#cfc8bb" : colour);
    }
}
