// The protocol's own client drives a task with an approval, a cancel and a reload. The arguments are dsh's command line.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { Readable, Writable } from "node:stream";

import { client, methods, ndJsonStream, PROTOCOL_VERSION } from "@agentclientprotocol/sdk";

const [command, ...args] = process.argv.slice(2);
const workspace = { cwd: process.cwd(), mcpServers: [] };
const { session } = methods.agent;

async function withAgent(onPermission, work) {
  const child = spawn(command, args, { stdio: ["pipe", "pipe", "inherit"] });
  const exited = once(child, "exit");
  const updates = [];
  await client({ name: "test" })
    .onNotification(methods.client.session.update, ({ params }) => void updates.push(params.update))
    .onRequest(methods.client.session.requestPermission, onPermission)
    .connectWith(ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout)), async (agent) => {
      await agent.request(methods.agent.initialize, { protocolVersion: PROTOCOL_VERSION });
      await work(agent);
    });
  child.stdin.end();
  assert.deepEqual(await exited, [0, null]);
  return updates;
}

let sessionId;
let answer;
const prompt = async (agent, text) =>
  (await agent.request(session.prompt, { sessionId, prompt: [{ type: "text", text }] })).stopReason;

await withAgent(
  (request) => answer(request),
  async (agent) => {
    ({ sessionId } = await agent.request(session.new, workspace));
    answer = ({ params }) => {
      assert.equal(params.toolCall.title, "touch ~/first");
      const { optionId } = params.options.find((option) => option.kind === "allow_once");
      return { outcome: { outcome: "selected", optionId } };
    };
    assert.equal(await prompt(agent, "First."), "end_turn");

    answer = async ({ signal }) => {
      const withdrawn = once(signal, "abort");
      await agent.notify(session.cancel, { sessionId });
      await withdrawn;
      return { outcome: { outcome: "cancelled" } };
    };
    assert.equal(await prompt(agent, "Second."), "cancelled");
  },
);

const updates = await withAgent(assert.fail, async (agent) => {
  const { sessions } = await agent.request(session.list, { cwd: workspace.cwd });
  assert.equal(sessions[0].sessionId, sessionId);
  await agent.request(session.load, { sessionId, ...workspace });
  assert.equal(await prompt(agent, "Third."), "end_turn");
});
const story = updates.map((update) => update.content?.text ?? update.status).filter(Boolean);
console.log(JSON.stringify(story));
