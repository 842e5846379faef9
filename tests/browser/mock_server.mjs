// `mock_server.mjs FOLDER PLAN [CERTIFICATE KEY]` stands in for Pyroscope or an OpenTelemetry collector, on
// loopback. PLAN says how to treat the first requests, with commas between: a status, "429+SECONDS", "stall" or
// "drop". The rest succeed. It logs each request on a line, and saves the bodies that it accepts as 1, 2, ...

import { readFileSync, writeFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { gunzipSync } from "node:zlib";

const [folder, steps, certificate, key] = process.argv.slice(2);
const plan = steps.split(",");
let accepted = 0;

async function answer(request, response) {
  const body = Buffer.concat(await request.toArray());
  const step = plan.shift() || "200";
  const [status, wait] = step.split("+");
  const packed = request.headers["content-encoding"] === "gzip";
  if (status === "200") writeFileSync(`${folder}/${++accepted}`, packed ? gunzipSync(body) : body);
  console.log(`${step} at ${Date.now()} ${request.url} ${JSON.stringify(request.headers)}`);
  if (step === "drop") request.socket.destroy();
  else if (step !== "stall") response.writeHead(Number(status), wait ? { "retry-after": wait } : {}).end();
}

const server = certificate
  ? https.createServer({ cert: readFileSync(certificate), key: readFileSync(key) }, answer)
  : http.createServer(answer);
server.listen(0, "127.0.0.1", () => console.log("port", server.address().port));
