// An agent made with the protocol's own library. Each prompt names what it does; the first argument is a file for notes.
import { spawn } from "node:child_process";
import { appendFileSync } from "node:fs";
import { Readable, Writable } from "node:stream";

import { agent, methods, ndJsonStream, PROTOCOL_VERSION } from "@agentclientprotocol/sdk";

const note = (words) => appendFileSync(process.argv[2], `${words}\n`);
const forever = () => new Promise(() => setInterval(() => {}, 1000));
const text = (words) => ({ type: "text", text: words });
let turns = 0;

async function act(what, client, sessionId) {
  const update = (sessionUpdate, fields) =>
    client.notify(methods.client.session.update, { sessionId, update: { sessionUpdate, ...fields } });
  const say = (words) => update("agent_message_chunk", { content: text(words) });
  const askPermission = (...kinds) =>
    client.request(methods.client.session.requestPermission, {
      sessionId,
      toolCall: { toolCallId: "c1" },
      options: kinds.map((kind) => ({ kind, optionId: kind, name: kind })),
    });

  if (what === "count") return say(`Turn ${turns}.`);
  if (what === "environment") return say(JSON.stringify(process.env));
  if (what.startsWith("tool ")) {
    await update("agent_thought_chunk", { content: text("Hm") });
    await update("agent_thought_chunk", { content: text("m.") });
    await update("tool_call", { toolCallId: "c1", title: "Deploy", kind: "execute", status: "pending", rawInput: {} });
    await update("tool_call_update", { toolCallId: "c1", rawInput: { target: "staging" } });
    const { outcome } = await askPermission(...what.split(" ").slice(1));
    const content = [{ type: "content", content: text(outcome.optionId ?? outcome.outcome) }];
    await update("tool_call_update", { toolCallId: "c1", status: "completed", content });
    await update("tool_call_update", { toolCallId: "c1", title: "Deployed" });
    await update("usage_update", { used: 100, size: 1000, cost: { amount: 0.25 * turns, currency: "USD" } });
    return say("Deployed.");
  }
  if (what === "form") {
    const properties = {
      colour: { type: "string", enum: ["red", "blue"] },
      sizes: { type: "array", items: { anyOf: ["s", "m"].map((id) => ({ const: id, title: id.toUpperCase() })) } },
      count: { type: "integer", title: "How many?" },
      gift: { type: "boolean" },
    };
    const requestedSchema = { type: "object", properties, required: ["count"] };
    const form = { sessionId, mode: "form", message: "Your order", requestedSchema };
    return say(JSON.stringify(await client.request(methods.client.elicitation.create, form)));
  }

  await say("Half of it.");
  spawn("setsid", ["sh", "-c", "trap '' TERM; sleep 600"], { stdio: "inherit" });
  process.on("SIGTERM", () => {});
  note("at work");
  switch (what) {
    case "throw":
      throw new Error("out of quota");
    case "exit":
      console.error("\x1b[31mno memory left");
      return process.exit(3);
    case "die":
      return process.kill(process.pid, "SIGKILL");
    case "babble":
      console.log("Welcome!");
      break;
    case "leave the mode":
      await update("current_mode_update", { currentModeId: "yolo" });
      break;
    case "flood with text":
      for (;;) await say("x".repeat(1 << 16));
    case "flood with one line":
      for (;;) await new Promise((resolve) => process.stdout.write("x".repeat(1 << 20), resolve));
    case "flood with requests":
      for (let count = 0; count < 1000; count++) askPermission("allow_once").catch(() => {});
      break;
    case "flood with calls":
      for (let id = 0; ; id++)
        await update("tool_call", { toolCallId: `${id}`, title: "", status: "pending", rawInput: {} });
    case "flood with noise":
      for (;;) await new Promise((resolve) => process.stderr.write("x".repeat(1 << 16), resolve));
    case "hang in a call":
      await update("tool_call", { toolCallId: "c1", title: "Wait", status: "in_progress" });
  }
  await forever();
}

agent({ name: "child" })
  .onRequest(methods.agent.initialize, () => (note("started"), { protocolVersion: PROTOCOL_VERSION }))
  .onRequest(methods.agent.session.new, () => ({ sessionId: "only" }))
  .onRequest(methods.agent.session.setMode, ({ params }) => {
    if (params.modeId === "unknown") throw new Error("no such mode");
    note(`mode ${params.modeId}`);
    return {};
  })
  .onNotification(methods.agent.session.cancel, () => note("cancel"))
  .onRequest(methods.agent.session.prompt, async ({ params, client }) => {
    turns += 1;
    await act(params.prompt[0].text.split("\n").at(-1), client, params.sessionId);
    return { stopReason: "end_turn", usage: { totalTokens: 150, inputTokens: 100, outputTokens: 50 } };
  })
  .connect(ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin)));
