// Carries bytes to and from Perfetto's trace processor, which comes as a web worker in WebAssembly.
// Usage: node perfetto_sql.js FOLDER < requests > responses   Both are TraceProcessorRpcStream messages.
const fs = require("fs");
const path = require("path");
const vm = require("vm");

const folder = process.argv[2];
class LocalRequest {
  status = 200;
  response = fs.readFileSync(path.join(folder, "trace_processor.wasm"));
  open() {}
  send() {
    if (this.onload) this.onload();
  }
}
globalThis.self = globalThis;
globalThis.location = { href: "" };
globalThis.importScripts = () => {};
globalThis.XMLHttpRequest = LocalRequest;
console.log = console.error;
vm.runInThisContext(fs.readFileSync(path.join(folder, "engine_bundle.js"), "utf8"));

const responses = [];
const port = { postMessage: (bytes) => responses.push(Buffer.from(bytes)) };
globalThis.onmessage({ data: port });
setTimeout(() => {
  port.onmessage({ data: fs.readFileSync(0) });
  process.stdout.write(Buffer.concat(responses));
}, 0);
