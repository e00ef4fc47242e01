// Drives `spvray dap` with VS Code's own test client. SPVRAY names the command.

import assert from "node:assert/strict";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { DebugClient } from "@vscode/debugadapter-testsupport";

const scene = (name) => fileURLToPath(new URL(`../scenes/${name}`, import.meta.url));
const thread = { threadId: 1 };

async function start(context) {
  const client = new DebugClient(process.env.SPVRAY, "dap", "spvray");
  client.defaultTimeout = 60_000;
  await client.start();
  context.after(() => client.stop());
  return client;
}

async function move(client, request, reason, file, line) {
  const stopped = client.assertStoppedLocation(reason, { path: scene(file), line });
  await client.send(request, thread);
  return (await stopped).body.stackFrames;
}

async function children(client, { variablesReference }) {
  const { variables } = (await client.variablesRequest({ variablesReference })).body;
  return Object.fromEntries(variables.map((variable) => [variable.name, variable]));
}

async function variables(client, frame) {
  const { scopes } = (await client.scopesRequest({ frameId: frame.id })).body;
  return Object.assign({}, ...(await Promise.all(scopes.map((scope) => children(client, scope)))));
}

test("a breakpoint, a step into a closest-hit shader, its variables, and back", async (context) => {
  const client = await start(context);
  await client.hitBreakpoint({ job: scene("sign.toml"), at: [4, 4] }, { path: scene("camera.rgen"), line: 18 });

  const frames = await move(client, "stepIn", "step", "paint.rchit", 9);
  assert.deepEqual([frames[1].source.path, frames[1].line], [scene("camera.rgen"), 18]);
  // Pixel 4 of 8 is a sixteenth off the middle.
  const direction = await children(client, (await variables(client, frames[1])).direction);
  assert.deepEqual([direction.x, direction.y, direction.z].map(({ value }) => Number(value)), [0.0625, -0.0625, -1]);

  await move(client, "next", "step", "paint.rchit", 10);
  await move(client, "next", "step", "paint.rchit", 11);
  const [frame] = await move(client, "next", "step", "paint.rchit", 12);
  const payload = await children(client, (await variables(client, frame)).payload);
  assert.equal(Number((await children(client, payload.colour)).y.value), 0.5);

  const [before] = await move(client, "stepBack", "step", "paint.rchit", 11);
  const { body } = await client.evaluateRequest({ expression: "payload.colour.y", frameId: before.id });
  assert.match(body.result, /unwritten|undefined/);

  await move(client, "reverseContinue", "breakpoint", "camera.rgen", 18);
  await Promise.all([client.waitForEvent("terminated"), client.continueRequest(thread)]);
});

test("it stops at a finding", async (context) => {
  const client = await start(context);
  await Promise.all([
    client.configurationSequence(),
    client.launch({ job: scene("tour.toml"), at: "0", stopOnEntry: false }),
    client.assertStoppedLocation("exception", { path: scene("tour.rgen"), line: 23 }),
  ]);
});

test("a launch ID out of range fails the launch", async (context) => {
  const client = await start(context);
  await assert.rejects(client.launch({ job: scene("sign.toml"), at: [8, 0] }), /8 × 8/);
});
