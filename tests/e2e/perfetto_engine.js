// Runs the worker of Perfetto's web UI under Node.js: requests from standard input, replies to standard output.
// Usage: node perfetto_engine.js DIRECTORY, which holds engine_bundle.js and trace_processor.wasm.
import { readFileSync } from "node:fs";
import { runInThisContext } from "node:vm";

const read = (name) => readFileSync(`${process.argv[2]}/${name}`);

// What the bundle expects of a worker.
globalThis.self = globalThis;
globalThis.location = { href: "" };
globalThis.importScripts = () => {};
globalThis.XMLHttpRequest = class {
    open(_, name) {
        this.response = read(name);
    }
    send() {}
};
console.log = console.error;
runInThisContext(read("engine_bundle.js").toString());

const port = { postMessage: (reply) => process.stdout.write(reply) };
globalThis.onmessage({ data: port });
// The engine finishes starting in a promise.
setImmediate(() => port.onmessage({ data: readFileSync(0) }));
