// For `node --require`: profiles the whole run with @datadog/pprof, and saves the result as its users do.

const { time, encodeSync } = require(process.env.DATADOG_MODULE);

time.start({ intervalMicros: Number(process.env.INTERVAL), durationMillis: 60000 });
process.prependListener("exit", () => require("node:fs").writeFileSync("datadog.pprof", encodeSync(time.stop())));
