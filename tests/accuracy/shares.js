// Spends 60, 30 and 10% of its time in three functions. Usage: node shares.js CPU_SECONDS
"use strict";

function sixty(state, unit) {
    for (let left = 6 * unit; left > 0; --left) state = Math.imul(state ^ (state >> 7), 0x2545f491);
    return state;
}

function call_sixty(state, unit) {
    return sixty(state, unit) | 1;
}

function thirty(state, unit) {
    for (let left = 3 * unit; left > 0; --left) state = Math.imul(state ^ (state >> 7), 0x2545f491);
    return state;
}

function call_thirty(state, unit) {
    return thirty(state, unit) | 1;
}

function ten(state, unit) {
    for (let left = unit; left > 0; --left) state = Math.imul(state ^ (state >> 7), 0x2545f491);
    return state;
}

function call_ten(state, unit) {
    return ten(state, unit) | 1;
}

let state = 1;
// So that all three are compiled before the time that counts.
for (let round = 0; round < 5000; ++round) state = call_ten(call_thirty(call_sixty(state, 50), 50), 50);
const start = process.cpuUsage();
while (process.cpuUsage(start).user < Number(process.argv[2]) * 1e6) {
    const unit = 200000 + (state & 0x3ffff);
    state = call_ten(call_thirty(call_sixty(state, unit), unit), unit);
}
