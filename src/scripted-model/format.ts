interface ToolCall {
  id: string;
  name: string;
  /** The Responses format groups an MCP server's tools under one. */
  namespace?: string;
  /** As JSON text, which a script may leave malformed. */
  args: string;
  /** In the Responses format: a custom tool's call, whose `args` is free text. */
  freeform?: boolean;
}

export interface ModelReply {
  id: string;
  model: string;
  text?: string;
  calls: ToolCall[];
  usage: { input: number; output: number };
}

export interface ToolAnswer {
  /** The id of the call. */
  id: string;
  text: string;
  /** Only the Anthropic format says so. */
  failed?: boolean;
}

/** One API's way to ask and to reply. */
export interface WireFormat {
  name: 'anthropic-messages' | 'openai-chat' | 'openai-responses';
  path: RegExp;
  toolNames(body: unknown): string[];
  /** Every tool result in the conversation. */
  answers(body: unknown): ToolAnswer[];
  whole(reply: ModelReply): object;
  /** The data of each server-sent event. One that has a `type` is also named by it. */
  events(reply: ModelReply, body: unknown): (object | string)[];
}
