import type { AgentDefinition, Config, Plugin } from "./define.ts";
import type { PayloadOf, Shapes } from "./shapes.ts";

/** How to make a gateway. Its tools and hooks are those of a plugin. */
export interface GatewayOptions extends Plugin {
  /** The config itself, or the path of a config file, whose edits are then followed. */
  config?: Config | string;
  /** The first is the default agent. Their `subagents` need not be listed. Not with a config file. */
  agents?: readonly AgentDefinition[];
  /** Where state is kept. By default a config file's is beside it, and an inline config's lasts until `close`. */
  stateDir?: string;
  /** Also open the port and the channels, as `ramify gateway` does. */
  serve?: boolean;
  /** Takes each line of the log, which otherwise goes to stderr. */
  log?(line: string): void;
}

/** A running gateway, in this process. */
export interface Gateway {
  /** Sends a message, and resolves once all that it set off has ended, whether well or badly. */
  ask(
    message: string,
    options?: {
      /** The conversation to go on with. By default each message starts a new one. */
      sessionKey?: string;
      /** Whom a new conversation is with. */
      agentId?: string;
      /** Stops the tree. */
      signal?: AbortSignal;
    },
  ): Promise<PayloadOf<"request.ended">>;
  subagents: {
    /** The roles that an agent, by default the default one, can give its children. */
    roles(agentId?: string): ({ name: string } & Shapes["role"])[];
    /** The sub-agents that have not ended, in every conversation. */
    running(): Promise<Shapes["session"][]>;
    /** How many children a session has at work or queued, and its `maxChildrenPerAgent`. */
    concurrency(sessionKey: string): Promise<{ active: number; limit: number }>;
  };
  /** What `connect` takes. Present when it serves. */
  server?: { readonly url: string; readonly token: string };
  /** Leaves nothing running. With lasting state, unfinished work goes on at the next start. */
  close(): Promise<void>;
}
