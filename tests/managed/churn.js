// Makes two functions in turn, runs each from a caller of its own, and frees it, so that they share addresses.
// It needs --expose-gc.
let state = 1;
let serial = 0;

function make(name) {
    const loop = "for (let left = 2000; left > 0; --left) value = Math.imul(value ^ (value >> 7), 31) | 1;";
    return new Function(`return function ${name}(value) { ${loop} return value; } // ${++serial}`)();
}

function runLeft(work) {
    for (let left = 30000; left > 0; --left) state = work(state);
}

function runRight(work) {
    for (let left = 30000; left > 0; --left) state = work(state);
}

for (;;) {
    runLeft(make("Left"));
    globalThis.gc();
    runRight(make("Right"));
    globalThis.gc();
}
