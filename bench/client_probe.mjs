// One workload of bench/clients in JavaScript. Usage: client_probe.mjs WORKLOAD SIZE. It prints seconds.
import assert from "node:assert/strict";
import { start } from "../sdk/typescript/dist/index.js";

const [workload, size] = [process.argv[2], Number(process.argv[3])];
const client = await start();
const session = await client.createSession();
let results = [await session.run("Warm up.")];
let events = 0;
const started = performance.now();
if (workload === "call") {
  for (let n = 0; n < size; n++) await session.getWorkingDirectory();
} else if (workload === "swarm") {
  results = await Promise.all(Array.from({ length: size }, () => client.run("Go.")));
} else if (workload !== "start") {
  results = [await session.run("Go.", workload === "events" ? { onEvent: () => events++ } : {})];
}
const seconds = (performance.now() - started) / 1000;
assert.ok(results.every((result) => result.finalResponse.endsWith("FINISHED")));
console.log("%s %s", seconds, events);
await client.close();
