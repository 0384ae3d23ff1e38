// Run by test_typescript_client.py, with the name of one scenario. The model does what each prompt says.
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { start, textDelta } from "../../../sdk/typescript/dist/index.js";

const hello = "Hé\u2028llo";
const patches = process.argv.slice(3);
const calling = (name, args = {}) => `CALL ${name} ${JSON.stringify(args)}`;
const tool = (name, run) => ({ name, description: "A tool.", run });
const fails = (promise, code) => assert.rejects(promise, { code });

async function all(stream) {
  const events = [];
  for await (const event of stream) events.push(event);
  return events;
}

async function until(condition) {
  while (!(await condition())) await delay(5);
}

const scenarios = {
  async sessions(dsh) {
    const first = await dsh.run("Hi.", { permissionMode: "read-only" });
    assert.equal(first.finalResponse, hello);
    assert.equal((await dsh.listSessions()).sessions[0].status, undefined);
    const session = await dsh.resumeSession(first.sessionId, { plan: true });
    assert.equal((await session.get()).permissionMode, "read-only");
    const copy = await session.fork({ newSessionId: "copy" });
    assert.equal((await copy.runCommand("/plan off")).sessionId, "copy");
    await copy.delete();
    await fails(copy.get(), "SESSION_NOT_FOUND");
    await assert.rejects(session.run("Hi.", { outputShema: {} }), /outputShema/);
  },

  async failedTurns(dsh) {
    await fails(dsh.run("REFUSE"), "AUTH");
    await fails(dsh.run("REFUSE", { onEvent() {} }), "AUTH");
    await assert.rejects(
      dsh.run("CUT"),
      ({ code, result }) => code === "MAX_TOKENS" && result.finalResponse === "Half",
    );
  },

  async eventsOnlyWhileSomethingListens(dsh) {
    let heard = 0;
    const notified = dsh.connection.notified.bind(dsh.connection);
    dsh.connection.notified = (method, ...rest) => {
      heard += method === "session.event";
      notified(method, ...rest);
    };
    const session = dsh.session("s");
    await session.run("Hi.");
    assert.equal(heard, 0);
    const everything = await session.events({ fromSeq: 0, events: "messages" });
    assert.equal((await all(session.stream("Hi."))).map(textDelta).join(""), hello);
    await session.close();
    assert.deepEqual(await all(everything), (await session.history()).events);
    await session.run("Hi.", { onEvent() {} });
    heard = 0;
    await session.run("Hi.");
    assert.equal(heard, 0);
  },

  async slowConsumer(dsh) {
    const session = dsh.session("s");
    const stream = session.stream("MANY");
    const seen = [];
    for await (const event of stream) {
      if (seen.push(event) > 1) continue;
      await until(async () => (await session.get()).lastEnding);
      assert.ok(stream.buffer.length < 10_000);
    }
    assert.ok(seen.length > 30_000 && seen.every((event, n) => event.seq === seen[0].seq + n));
    assert.equal(seen.map(textDelta).join(""), stream.result.finalResponse);
  },

  async cancellingOneRun(dsh) {
    const session = await dsh.createSession();
    const stop = new AbortController();
    let kept;
    const onEvent = (event) => {
      if (!textDelta(event)) return;
      kept = session.run("Hi.");
      stop.abort();
    };
    await assert.rejects(session.run("HANG", { signal: stop.signal, onEvent }), { name: "AbortError" });
    assert.equal((await kept).finishReason, "completed");
  },

  async cancelling(dsh) {
    const stop = new AbortController();
    const slow = (args, { signal }) => {
      stop.abort();
      return new Promise((resolve) => (signal.onabort = () => resolve((slow.ended = true))));
    };
    const session = await dsh.createSession({ tools: [tool("slow", slow)] });
    await assert.rejects(session.run(calling("slow"), { signal: stop.signal }), { name: "AbortError" });
    assert.ok(slow.ended);
    await assert.rejects(dsh.run("Hi.", { signal: stop.signal }), { name: "AbortError" });
    for await (const event of session.stream("HANG")) if (textDelta(event)) break;
    assert.equal((await session.get()).lastEnding, "aborted");
    const again = new AbortController();
    const options = { signal: again.signal, onEvent: (event) => textDelta(event) && again.abort() };
    await assert.rejects(session.run("HANG", options), { name: "AbortError" });
    await fails(session.run("HANG", { onEvent: (event) => textDelta(event) && session.close() }), "ABORTED");
    assert.equal((await dsh.listSessions()).sessions[0].status, undefined);
  },

  async tools(dsh) {
    const nest = async ({ depth }) => (depth ? ask("nest", { depth: depth - 1 }) : { at: "bottom" });
    const tools = [tool("nest", nest), tool("broken", () => Promise.reject(new Error("Broke.")))];
    const ask = async (name, args) => (await dsh.run(calling(name, args), { tools })).finalResponse;
    assert.equal(await ask("nest", { depth: 2 }), 'Got Got Got {"at":"bottom"}');
    assert.match(await ask("broken"), /Error: Broke/);
  },

  async approvalsAndQuestions() {
    const verdicts = [() => "no", () => Promise.reject(new Error("No screen.")), () => true];
    const onQuestion = ([{ id }]) => [{ id, custom: "Mauve" }];
    const dsh = await start({ patches, onApproval: () => verdicts.shift()(), onQuestion });
    while (verdicts.length) {
      await dsh.run("Install the linter.");
      assert.equal(existsSync(`${process.env.HOME}/linter`), !verdicts.length);
    }
    const prompt = calling("ask_user_question", { questions: [{ id: "q", question: "Which?" }] });
    assert.match((await dsh.run(prompt)).finalResponse, /Mauve/);
    await dsh.close();
  },

  async lastingApprovals() {
    const verdicts = ["project", "project"];
    const dsh = await start({ patches, onApproval: () => verdicts.shift() });
    await dsh.run("Install the linter.");
    await dsh.run("Install the linter.");
    assert.equal(verdicts.length, 1);
    await dsh.close();
  },

  async whatCannotBeSent(dsh) {
    await fails(dsh.run("é".repeat(32 << 20)), "TOO_LARGE");
    await fails(
      dsh.run("Hi.", { outputSchema: JSON.parse('{"not":'.repeat(200) + "{}" + "}".repeat(200)) }),
      "TOO_LARGE",
    );
    const tools = [tool("huge", () => "x".repeat(64 << 20))];
    assert.match((await dsh.run(calling("huge"), { tools })).finalResponse, /TOO_LARGE/);
  },

  async badRuntimes(dsh) {
    await fails(start({ binary: "/no/such" }), "RUNTIME_MISSING");
    await fails(start({ binary: "/bin/echo" }), "RUNTIME_MISMATCH");
    await fails(start({ binary: "./impostor" }), "RUNTIME_MISMATCH");
    await assert.rejects(start({ profile: "nope" }), /RUNTIME_EXITED.*no profile "nope"/s);
    await assert.rejects(start({ cwd: "/no/such" }), /\/no\/such/);
    const pid = Number(readFileSync(`/proc/self/task/${process.pid}/children`, "utf8"));
    const onEvent = (event) => textDelta(event) && process.kill(pid, "SIGKILL");
    await assert.rejects(dsh.run("HANG", { onEvent }), /RUNTIME_EXITED.*SIGKILL/);
    await fails(dsh.listSessions(), "RUNTIME_EXITED");
  },

  async closing(dsh) {
    const running = fails(
      dsh.run(calling("bash", { command: "touch began; sleep 600", description: "Wait" })),
      "CLOSED",
    );
    await until(() => existsSync("began"));
    await Promise.all([dsh.close(), running]);
  },
};

setTimeout(() => assert.fail("the scenario hangs"), 100_000).unref();
const client = await start({ patches });
await scenarios[process.argv[2]](client);
await client.close();
console.log("passed");
