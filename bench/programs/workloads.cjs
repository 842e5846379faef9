// `node workloads.cjs loop ROUNDS | tsc OPTION... | server | idle`. Each prints the CPU time of its JavaScript thread at exit.

const fs = require("node:fs");

process.on("exit", () => console.log("thread", fs.readFileSync("/proc/thread-self/schedstat", "utf8").split(" ")[0]));

const mix = (x, i) => (Math.imul(x, 1103515245) + i) ^ (x >>> 7);
function round(x) {
  for (let i = 0; i < 100000; i++) x = mix(x, i);
  return x;
}

const workloads = {
  loop() {
    let x = 1;
    for (let i = 0; i < Number(process.argv[3]); i++) x = round(x);
    console.log(x);
  },
  tsc() {
    process.argv.splice(2, 1);
    require("typescript/lib/tsc.js");
  },
  server() {
    let served = 0;
    const server = require("node:http").createServer((request, response) => {
      const lines = Array.from({ length: 20 }, (_, id) => ({
        id,
        item: `item ${id}`,
        price: id * 1.5,
        url: request.url,
      }));
      response.setHeader("content-type", "application/json").end(JSON.stringify({ lines }));
      if (++served === 100000) process.exit();
    });
    server.listen(0, "127.0.0.1", () => console.log("port", server.address().port));
  },
  idle() {
    console.log("ready");
    setTimeout(() => {}, 60000);
  },
};

workloads[process.argv[2]]();
