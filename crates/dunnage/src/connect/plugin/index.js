// Dunnage's plugin for OpenClaw. It decides nothing: it carries questions to the gateway, and
// the answers to OpenClaw.

import { readFileSync } from "node:fs";
import { mayBeRestricted, run } from "./binary.js";
import { ask, headersOf } from "./gateway.js";
import { remember, turnOf } from "./turns.js";

/** @import { Api, Run, Session, Turn } from "./types.js" */
/** @typedef {<Answer>(question: string, session: Session, body: object) => Promise<Answer>} Ask */

const ID = "dunnage";

export default {
  id: ID,
  /** @param {Api} api */
  register(api) {
    /** @type {Ask} */
    const askGateway = (...question) => ask(api.config.models?.providers?.[ID], ...question);
    addHooks(api, askGateway);
    addProvider(api);
    addTool(api, askGateway);
    addChatCommand(api, askGateway);
    addCommands(api);
  },
};

/**
 * @param {Api} api
 * @param {Ask} ask
 */
function addHooks(api, ask) {
  /** @param {Run} run */
  async function begin({ agentId, sessionKey, sessionId, workspaceDir, ...run }) {
    /** @type {Turn} */
    const turn = {
      runId: run.runId,
      session: { agentId, sessionKey, sessionId, workspaceDir },
      model: { provider: run.modelProviderId ?? "", model: run.modelId ?? "" },
    };
    remember(turn);
    await noting(turn, async () => (turn.plan = await ask("turn", turn.session, turn.model)));
    return turn;
  }

  /**
   * Another plugin may have changed the model since the turn began, and for a session that is
   * locked to its model OpenClaw announces no beginning.
   * @param {Run} run
   */
  async function current(run) {
    const last = turnOf(run);
    if (!last || last.model.provider !== run.modelProviderId || last.model.model !== run.modelId) {
      return begin(run);
    }
    if (last.runId === run.runId) return last;
    return Object.assign(await begin(run), { hasFiles: last.hasFiles && !last.problem });
  }

  api.on("before_model_resolve", async (_, run) => void (await begin(run)));

  api.registerHook(
    "agent:bootstrap",
    async ({ context }) => {
      const turn = turnOf(context);
      if (!turn?.plan || turn.model.provider === ID) return;
      await noting(turn, async () => {
        const session = { ...turn.session, workspaceDir: context.workspaceDir };
        const question = { ...turn.model, files: context.bootstrapFiles };
        context.bootstrapFiles = await ask("files", session, question);
        turn.hasFiles = true;
      });
    },
    { name: "dunnage-files" },
  );

  api.on("before_prompt_build", async ({ messages }, run) => {
    const turn = await current(run);
    if (!turn.plan) return;
    turn.hasPrompt = true;
    const { toolsAllow, firstTurn, laterTurns } = turn.plan;
    const isLater = messages.some((it) => it.role === "assistant" && it.stopReason === "stop");
    return { toolsAllow, appendSystemContext: isLater ? laterTurns : firstTurn };
  });

  // OpenClaw sends everything when the hooks above fail or are skipped. Only this one can stop it.
  api.on("before_agent_run", async ({ systemPrompt }, run) => {
    const turn = await current(run);
    const isDirect = turn.model.provider !== ID;
    const filesAreDone = turn.hasFiles || !systemPrompt?.includes("\n# Project Context\n");
    const wasSkipped = isDirect && !(turn.hasPrompt && filesAreDone);
    const reason = turn.problem ?? (wasSkipped ? "OpenClaw skipped one of its hooks" : undefined);
    if (!reason || (isDirect && !mayBeRestricted(turn.model))) return { outcome: "pass" };
    const message = `Dunnage could not prepare this turn for ${turn.model.model}: ${reason}`;
    return { outcome: "block", reason, message };
  });
}

/**
 * @param {Turn} turn
 * @param {() => Promise<unknown>} step
 */
async function noting(turn, step) {
  await step().catch((/** @type {Error} */ error) => (turn.problem = error.message));
}

/** @param {Api} api */
function addProvider(api) {
  api.registerProvider({
    id: ID,
    label: "Dunnage",
    auth: [],
    wrapStreamFn: ({ streamFn }) =>
      streamFn &&
      ((model, context, options = {}) => {
        const headers = { ...options.headers, ...headersOf(turnOf(options)?.session ?? {}) };
        return streamFn(model, context, { ...options, headers });
      }),
  });
}

/**
 * @param {Api} api
 * @param {Ask} ask
 */
function addTool(api, ask) {
  api.registerTool(
    (session) => {
      const turn = turnOf(session);
      return (
        turn?.plan && {
          ...turn.plan.tool,
          label: "Workspace context",
          catalogMode: "direct-only",
          /** @type {(callId: string, lookup: object) => Promise<object>} */
          async execute(_, lookup) {
            const text = await ask("lookup", turn.session, { ...turn.model, lookup });
            return { content: [{ type: "text", text }], details: {} };
          },
        }
      );
    },
    { names: ["workspace_context"] },
  );
}

/**
 * @param {Api} api
 * @param {Ask} ask
 */
function addChatCommand(api, ask) {
  api.registerCommand({
    name: ID,
    description: "Show what the model was sent on the last turn; 'detail' gives the reasons",
    acceptsArgs: true,
    async handler({ agentId, sessionKey, sessionId, args }) {
      const question = { ...turnOf({ sessionId })?.model, words: args };
      const answer = /** @type {Promise<string>} */ (
        ask("context", { agentId, sessionKey }, question)
      );
      return { text: await answer.catch((/** @type {Error} */ error) => error.message) };
    },
  });
}

/** @param {Api} api */
function addCommands(api) {
  /** @type {{ cliCommands: { name: string, description: string }[] }} */
  const { cliCommands } = JSON.parse(
    readFileSync(new URL("openclaw.plugin.json", import.meta.url), "utf8"),
  );
  /** @param {string} name */
  function pass(name) {
    // As they were typed: OpenClaw's parser would take some of them for its own.
    const args = process.argv.slice(process.argv.indexOf(name, 2) + 1);
    const before = name !== ID ? [name] : args[0] === "validate" ? ["config"] : [];
    process.exitCode = run([...before, ...args]);
  }
  api.registerCli(
    ({ program }) => {
      for (const { name, description } of cliCommands) {
        const command = program.command(name).description(description).argument("[args...]");
        command.allowUnknownOption().helpOption(false);
        command.action(() => pass(name));
      }
    },
    { descriptors: cliCommands.map((command) => ({ ...command, machineOutput: () => true })) },
  );
}
