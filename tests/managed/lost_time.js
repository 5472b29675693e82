// Reads the clock under so many functions, and prints the percentage that interruptions add to its work.
function read(milliseconds) {
    let worked = 0;
    let lost = 0;
    for (let last = performance.now(); worked < milliseconds;) {
        const now = performance.now();
        const gap = now - last;
        last = now;
        if (gap < 0.0015) worked += gap;
        else if (gap < 0.15) lost += gap; // In a longer one, another thread had the CPU.
    }
    return (100 * lost) / worked;
}

function descend(depth, milliseconds) {
    return depth > 1 ? descend(depth - 1, milliseconds) : read(milliseconds);
}

for (let round = 0; round < 700; ++round) descend(Number(process.argv[2]), 1);
console.log("lost", descend(Number(process.argv[2]), 500));
