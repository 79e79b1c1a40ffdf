// Chats with a running OpenClaw, through its own client library.
//
//     node openclaw_chat.js OPENCLAW_PREFIX URL TOKEN
//
// Reads a line of JSON for each message, {session, message}, and prints one for its reply,
// {sentAt, text}.

import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const [prefix, url, token] = process.argv.slice(2);
const library = createRequire(`${prefix}/`).resolve("openclaw/plugin-sdk/gateway-runtime");
const { GatewayClient } = await import(library);

const events = new EventEmitter();
const client = new GatewayClient({
  url,
  token,
  clientName: "cli",
  mode: "cli",
  scopes: ["operator.admin"],
  onHelloOk: () => events.emit("ready"),
  /** @param {{ event: string, payload: { state: string, runId: string } }} frame */
  onEvent({ event, payload }) {
    const isEnd = event === "chat" && ["final", "error", "aborted"].includes(payload.state);
    if (isEnd) events.emit(payload.runId, payload);
  },
});
const patience = () => ({ signal: AbortSignal.timeout(180_000) });
client.start();
await once(events, "ready", patience());

for await (const line of createInterface({ input: process.stdin })) {
  const { session, message } = JSON.parse(line);
  const idempotencyKey = randomUUID();
  const ended = once(events, idempotencyKey, patience());
  const sentAt = performance.timeOrigin + performance.now();
  await client.request("chat.send", { sessionKey: session, message, idempotencyKey });
  const [end] = await ended;
  const text = end.errorMessage ?? end.message?.content?.[0]?.text ?? "";
  console.log(JSON.stringify({ sentAt, text }));
}
process.exit();
