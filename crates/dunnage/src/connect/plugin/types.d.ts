// The parts of OpenClaw's plugin API that are used here, and what the gateway answers.

export interface Session {
  agentId?: string;
  sessionKey?: string;
  sessionId?: string;
  workspaceDir?: string;
}

export interface Run extends Session {
  runId?: string;
  modelProviderId?: string;
  modelId?: string;
}

export interface Model {
  provider: string;
  model: string;
}

export interface Tool {
  name: string;
  description: string;
  parameters: object;
}

/** What the gateway decided for a turn. */
export interface Plan {
  tool: Tool;
  toolsAllow?: string[];
  firstTurn?: string;
  laterTurns?: string;
}

export interface Turn {
  runId?: string;
  session: Session;
  model: Model;
  plan?: Plan;
  /** Why the gateway could not be asked. */
  problem?: string;
  hasFiles?: boolean;
  hasPrompt?: boolean;
}

export interface Provider {
  baseUrl: string;
  apiKey: string;
}

interface StreamOptions {
  sessionId?: string;
  headers?: Record<string, string>;
}

type Stream = (model: unknown, context: unknown, options?: StreamOptions) => unknown;

interface Command {
  command(name: string): Command;
  description(text: string): Command;
  argument(name: string): Command;
  allowUnknownOption(): Command;
  helpOption(enabled: false): Command;
  action(run: () => void): Command;
}

interface Events {
  before_model_resolve: object;
  before_prompt_build: { messages: { role?: string; stopReason?: string }[] };
  before_agent_run: { systemPrompt?: string };
}

export interface Api {
  config: { models?: { providers?: Record<string, Provider> } };
  on<Name extends keyof Events>(
    name: Name,
    handler: (event: Events[Name], run: Run) => Promise<object | void>,
  ): void;
  registerHook(
    name: "agent:bootstrap",
    handler: (event: { context: Session & { bootstrapFiles: object[] } }) => Promise<void>,
    options: { name: string },
  ): void;
  registerProvider(provider: {
    id: string;
    label: string;
    auth: never[];
    wrapStreamFn(context: { streamFn?: Stream } & Session): Stream | undefined;
  }): void;
  registerTool(make: (session: Session) => object | undefined, options: { names: string[] }): void;
  registerCommand(command: {
    name: string;
    description: string;
    acceptsArgs: boolean;
    handler(context: Session & { args?: string }): Promise<{ text: string }>;
  }): void;
  registerCli(
    add: (context: { program: Command }) => void,
    options: { descriptors: object[] },
  ): void;
}
