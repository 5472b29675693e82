// Spends 60, 30 and 10% of its time in three functions, which the compiler inlines. Usage: shares.js SECONDS
let state = 1;

function sixty(value, unit) {
    for (let left = 6 * unit; left > 0; --left) value = Math.imul(value ^ (value >> 7), 0x2545f491) | 1;
    return value;
}

function thirty(value, unit) {
    for (let left = 3 * unit; left > 0; --left) value = Math.imul(value ^ (value >> 7), 0x2545f491) | 1;
    return value;
}

function ten(value, unit) {
    for (let left = unit; left > 0; --left) value = Math.imul(value ^ (value >> 7), 0x2545f491) | 1;
    return value;
}

function turn(unit) {
    state = sixty(state, unit);
    state = thirty(state, unit);
    state = ten(state, unit);
}

function measure(end) {
    while (Date.now() < end) turn(10000 + (state & 0x3fff));
}

for (let round = 0; round < 20000; ++round) turn(process.argv[3] === "cold" ? 0 : 100);
measure(Date.now() + Number(process.argv[2]) * 1000);
