// JavaScript calls an addon, which works and calls JavaScript. Usage: calls.js ADDON
const addon = { exports: {} };
process.dlopen(addon, process.argv[2]);
let state = 1;

const handlers = {};
handlers.größe = function () {
    for (let left = 100000; left > 0; --left) state = Math.imul(state ^ (state >> 7), 0x2545f491) | 1;
};

function main() {
    for (;;) addon.exports(handlers.größe);
}

main();
