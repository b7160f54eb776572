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

/** A reply, before it is encoded in a wire format. */
export interface ModelReply {
  id: string;
  model: string;
  text?: string;
  calls: ToolCall[];
  usage: { input: number; output: number };
}

/** A tool's result, as the agent program sent it to the model. */
export interface ToolResultMessage {
  /** The id of the call. */
  id: string;
  text: string;
  /** Only the Anthropic format reports this. */
  failed?: boolean;
}

/** Decodes the requests and encodes the replies of one model API. */
export interface WireFormat {
  name: 'anthropic-messages' | 'openai-chat' | 'openai-responses';
  path: RegExp;
  toolNames(body: unknown): string[];
  /** Every tool result in the conversation. */
  answers(body: unknown): ToolResultMessage[];
  /** The reply when it is not streamed. */
  body(reply: ModelReply): object;
  /** The data of each server-sent event. If it has a `type`, that is also the name of the event. */
  events(reply: ModelReply, body: unknown): (object | string)[];
}
