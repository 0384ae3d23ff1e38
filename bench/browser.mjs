// Lends Playwright to browser.py: each line of input calls one method, and each line of output answers.
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

const browser = await chromium.launch({
  executablePath: process.argv[2],
  // Nothing but loopback is reached, whatever a page or the browser itself asks for.
  args: ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
});
const seen = { problems: [], requests: [] };

const root = {
  async newContext(options) {
    const context = await browser.newContext(options);
    context.setDefaultTimeout(30_000);
    context.on("weberror", (problem) => seen.problems.push(problem.error().stack));
    context.on(
      "console",
      (message) => /Content Security|Trusted/.test(message.text()) && seen.problems.push(message.text()),
    );
    context.on("request", (request) => seen.requests.push(request.url()));
    return context;
  },
  take: (list) => seen[list].splice(0),
  async download(button) {
    const [file] = await Promise.all([button.page().waitForEvent("download"), button.click()]);
    return file.path();
  },
};

const objects = [root];
const revive = (_, value) => (value?.$object === undefined ? value : objects[value.$object]);

function describe(value) {
  if (Array.isArray(value)) return value.map(describe);
  const isData = typeof value !== "object" || value === null || Object.getPrototypeOf(value) === Object.prototype;
  return isData ? value : { $object: objects.push(value) - 1 };
}

for await (const line of createInterface({ input: process.stdin })) {
  const { target, name, args } = JSON.parse(line, revive);
  try {
    const member = target[name];
    console.log(
      JSON.stringify({ value: describe(typeof member === "function" ? await member.apply(target, args) : member) }),
    );
  } catch (error) {
    console.log(JSON.stringify({ error: error.message }));
  }
}
await browser.close();
