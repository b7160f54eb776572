/** The part of Pi's extension API that is used here. Pi is not a dependency, so its own types cannot be imported. */
export interface PiApi<Context extends PiContext = PiContext> {
  on(event: string, handler: (event: Record<string, unknown>, context: Context) => unknown): void;
  registerTool(tool: PiTool): void;
  registerCommand(
    name: string,
    command: { description: string; handler(args: string, context: Context): Promise<void> },
  ): void;
  getActiveTools(): string[];
  setActiveTools(names: string[]): void;
  sendUserMessage(text: string): void;
}

interface PiTool {
  name: string;
  label: string;
  description: string;
  parameters: unknown;
  executionMode: 'sequential';
  execute(id: string, args: unknown): Promise<{ content: object[]; details: object }>;
}

/** What Pi passes to an extension's handlers. */
export interface PiContext {
  cwd: string;
  hasUI: boolean;
  model?: { id: string };
  modelRegistry: { hasConfiguredAuth(model: object): boolean };
  isIdle(): boolean;
  abort(): void;
}
