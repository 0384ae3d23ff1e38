// Reads lines of [method, frame] pairs, and answers each line with the faults that the protocol's schema finds.
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";

import Ajv from "ajv/dist/2020.js";

const ajv = new Ajv({ strict: false, validateFormats: false });
const folder = new URL("../../node_modules/@agentclientprotocol/sdk/schema/v1/", import.meta.url);
const schemas = Object.fromEntries(
  ["schema.json", "schema.unstable.json"].map((name) => [name, JSON.parse(readFileSync(new URL(name, folder)))]),
);
for (const [name, { $defs }] of Object.entries(schemas)) ajv.addSchema({ $defs }, name);

// The schema's root lets anything pass as an extension, so each frame is held to its own method's definition.
function faultOf(method, frame) {
  const file = method === "session/fork" ? "schema.unstable.json" : "schema.json";
  const definitions = schemas[file].$defs;
  const fits = (name) => definitions[name]["x-method"] === method && name.endsWith("Response") === "result" in frame;
  const name = "error" in frame ? "Error" : Object.keys(definitions).find(fits);
  if (!name) return `${method} is not in the protocol`;
  if (ajv.validate(`${file}#/$defs/${name}`, frame.error ?? frame.result ?? frame.params)) return null;
  return `${JSON.stringify(frame).slice(0, 500)}: ${ajv.errorsText().slice(0, 500)}`;
}

for await (const line of createInterface({ input: process.stdin })) {
  const faults = JSON.parse(line).map(([method, frame]) => faultOf(method, frame));
  console.log(JSON.stringify(faults.filter(Boolean)));
}
