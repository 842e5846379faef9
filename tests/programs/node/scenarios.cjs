// `node scenarios.cjs NAME [NUMBER] LIB`, with the build's lib folder: programs whose right profile is known.

const childProcess = require("node:child_process");
const crypto = require("node:crypto");
const fs = require("node:fs");
const path = require("node:path");
const { Worker, isMainThread, workerData } = require("node:worker_threads");
const zlib = require("node:zlib");

const api = () => require(path.join(process.argv.at(-1), "sonde/node"));
const sleep = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));
const inWorker = (name, number) => new Worker(__filename, { workerData: [name, number] });
const ended = (worker) => new Promise((done) => worker.on("exit", done));

function until(milliseconds, work) {
  for (const end = performance.now() + milliseconds; performance.now() < end;) work();
}

let sink = 0;
function spin(rounds) {
  let x = sink | 1;
  for (let i = 0; i < rounds; i++) x = ((x << 5) ^ (x >> 7) ^ i) & 0xfffffff; // spin line
  sink = x;
}
function heavy(size = 10000) {
  spin(3 * size); // heavy line
}
function light(size = 10000) {
  spin(size);
}
function both() {
  // Rounds of one length would beat against the sampling period.
  const size = 5000 + ((Math.random() * 10000) | 0);
  heavy(size);
  light(size);
}
function rounds() {
  for (let i = 0; i < 20; i++) both();
}

const leak = [];
function leaked() {
  for (let i = 0; i < 1000; i++) leak.push(new Array(1022).fill(i));
}
function garbage() {
  for (let i = 0; i < 3000; i++) sink += new Array(1022).fill(i).length;
}

const scenarios = {
  split: (milliseconds) => until(milliseconds, rounds),
  async splitTwice(milliseconds) {
    until(milliseconds, rounds);
    await ended(inWorker("split", milliseconds));
  },
  async native() {
    const data = crypto.randomBytes(1 << 19).toString("hex");
    until(150, function deflates() {
      zlib.deflateSync(data);
    });
    until(150, function hashes() {
      crypto.createHash("sha512").update(data).digest();
    });
    const addon = { exports: {} };
    process.dlopen(addon, path.join(process.argv.at(-1), "../programs/libaddon.so"));
    until(150, function callsAddon() {
      addon.exports.callBack(function calledBack() {
        spin(100000);
      });
    });
    until(100, function matches() {
      sink += /(\d+[a-c]){9}x/.test(data);
    });
    await new Promise((done) => crypto.pbkdf2("a", "b", 300000, 64, "sha512", done));
  },
  // Each function is new, runs in every tier, and is moved or freed while others take its place.
  churn(milliseconds) {
    const kept = [];
    let count = 0;
    until(milliseconds, () => {
      const id = count++;
      const source = `function inner${id}(n) { let x = 1; for (let i = 0; i < n; i++) x = (x * 31 + ${id}) | 0; return x; }
        return function outer${id}(n) { return inner${id}(n) + 1; }`;
      kept[id % 50] = new Function(source)();
      for (let i = 0; i < 300; i++) sink += kept[i % kept.length](200);
      if (id % 10 === 0) globalThis.gc();
    });
  },
  memory() {
    for (let round = 0; round < 10; round++) {
      leaked();
      garbage();
      until(60, rounds);
      globalThis.gc();
    }
  },
  async waits() {
    (function blocks() {
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 400);
    })();
    await sleep(400);
    until(300, rounds);
    await sleep(300);
  },
  async stress(milliseconds) {
    const recurse = () => recurse() + 1;
    // (func (export "loop") (param i32) (loop (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1))))))
    const wasm = "0061736d0100000001050160017f0003020100070801046c6f6f7000000a10010e000340200041016b22000d000b0b";
    const { loop } = new WebAssembly.Instance(new WebAssembly.Module(Buffer.from(wasm, "hex"))).exports;
    for (const end = performance.now() + milliseconds; performance.now() < end;) {
      const [short, long] = [inWorker("churn", 20), inWorker("split", 10000)];
      const both = Promise.all([ended(short), ended(long)]);
      try {
        recurse();
      } catch (error) {
        if (!(error instanceof RangeError)) throw error;
      }
      (function callsWasm() {
        loop(3e7);
      })();
      if (childProcess.execFileSync("echo", ["x"]).toString() !== "x\n") throw new Error("a child failed");
      await fs.promises.readFile(__filename);
      scenarios.churn(40);
      await long.terminate();
      await both;
    }
  },
  crash() {
    until(200, rounds);
    throw new Error("as planned");
  },
  exit() {
    garbage();
    process.exit(7);
  },
  async api() {
    const sonde = api();
    const code = (call) => {
      try {
        call();
      } catch (error) {
        return error.code;
      }
    };
    console.log(
      code(sonde.stop),
      code(() => sonde.start({ interval: 0 })),
      code(() => sonde.start({ events: ["lock"] })),
    );
    console.log(code(() => sonde.startToFile("/no/such/folder/a.sonde")));
    sonde.start({ interval: 1000 });
    console.log(code(sonde.start));
    until(600, rounds);
    fs.writeFileSync("object.cpuprofile", JSON.stringify(sonde.stop()));

    sonde.startToFile("labels.sonde", { events: ["cpu", "alloc"] });
    const task = async (work) => {
      for (let i = 0; i < 10; i++) {
        await sleep(1);
        until(20, work);
      }
    };
    await Promise.all([
      sonde.withLabels({ route: "a" }, () => task(heavy)),
      sonde.withLabels({ route: "b" }, () => task(light)),
    ]);
    garbage();
    console.log(path.basename(sonde.stopToFile()));
  },
};

if (!isMainThread) {
  scenarios[workerData[0]](workerData[1]);
} else {
  if (process.env.WAIT_FOR_ATTACH) {
    console.log("ready");
    childProcess.execFileSync("head", ["-n1"], { stdio: ["inherit", "ignore"] });
  }
  Promise.resolve(scenarios[process.argv[2]](Number(process.argv[3]))).then(() => console.log("done"));
}
