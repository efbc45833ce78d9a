// Compiled code, a worker, the thread pool, WebAssembly memory and a child process.
const { Worker, isMainThread, parentPort } = require("worker_threads");

function churn() {
  let bytes = 0;
  for (let index = 0; index < 50000; index++) bytes += Buffer.alloc(index % 9000).length;
  return bytes + new WebAssembly.Memory({ initial: 16 }).grow(16);
}

if (isMainThread) {
  const child = require("child_process").spawnSync("echo", ["child"], { encoding: "utf8" });
  console.log(churn(), child.stdout, child.stderr);
  new Worker(__filename).on("message", (bytes) =>
    require("zlib").gzip("x".repeat(1e6), (_, packed) => {
      console.log(bytes, packed.length);
      process.exitCode = 3;
    }),
  );
} else {
  parentPort.postMessage(churn());
}
