// Waits for half a second in a function of its own, which a timer calls.
function rest() {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 500);
}

function later() {
    rest();
}

setTimeout(later, 1);
