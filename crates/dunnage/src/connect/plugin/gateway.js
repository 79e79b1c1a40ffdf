// Asks the gateway, and starts it when none runs.

import { request } from "node:http";
import { text } from "node:stream/consumers";
import { serve } from "./binary.js";

/** @import { IncomingMessage } from "node:http" */
/** @import { Provider, Session } from "./types.js" */

/** OpenClaw gives up on a hook after 15 seconds, and would then give no reason. */
const PATIENCE_MS = 10_000;

/** @type {Promise<void> | undefined} */
let starting;

/**
 * The headers that tell the gateway whose request it is.
 * @param {Session} session
 * @returns {Record<string, string>}
 */
export function headersOf({ sessionKey, agentId, workspaceDir }) {
  const named = { session: sessionKey, agent: agentId, workspace: workspaceDir };
  return Object.fromEntries(
    Object.entries(named).flatMap(([name, value]) =>
      // Node.js sends each character of a header as one byte.
      value ? [[`x-dunnage-${name}`, Buffer.from(value).toString("latin1")]] : [],
    ),
  );
}

/**
 * @template Answer
 * @param {Provider | undefined} provider the entry that `dunnage connect openclaw` wrote
 * @param {string} question
 * @param {Session} session
 * @param {object} body
 * @returns {Promise<Answer>}
 */
export async function ask(provider, question, session, body) {
  if (!provider) throw new Error("models.providers.dunnage is gone: run dunnage connect openclaw");
  const url = new URL(`/openclaw/${question}`, provider.baseUrl);
  const headers = { ...headersOf(session), authorization: `Bearer ${provider.apiKey}` };
  const send = () => post(url, headers, body);
  const reply = await send().catch(async (error) => {
    if (error.code !== "ECONNREFUSED") throw error;
    starting ??= serve().finally(() => (starting = undefined));
    // Ours fails to start if another process has just started one.
    return starting.then(send, (failure) => send().catch(() => Promise.reject(failure)));
  });
  if (!reply.headers["content-type"]?.includes("json")) {
    reply.resume();
    throw new Error(`something else listens on ${url.host}`);
  }
  const answer = JSON.parse(await text(reply));
  if (reply.statusCode !== 200) throw new Error(answer.error?.message ?? reply.statusMessage);
  return answer;
}

/**
 * Not `fetch`, which OpenClaw may have pointed at a proxy.
 * @param {URL} url
 * @param {Record<string, string>} headers
 * @param {object} body
 * @returns {Promise<IncomingMessage>}
 */
function post(url, headers, body) {
  const options = { method: "POST", headers, agent: false, timeout: PATIENCE_MS };
  return new Promise((resolve, reject) => {
    const call = request(url, options, resolve).on("error", reject);
    call.on("timeout", () => call.destroy(new Error(`the gateway on ${url.host} does not answer`)));
    call.end(Buffer.from(JSON.stringify(body)));
  });
}
