import { resolve } from 'node:path';
import { withPlace } from '../../base/errors.js';
import { removeFile } from '../../base/fs/files.js';
import { realTarget, staysInside } from '../../base/fs/paths.js';
import type { Run } from '../../engine/commands.js';
import type { CommandResult, ConditionResult } from '../../engine/facts.js';
import type { Decision } from '../../engine/state.js';
import type { ConditionInputs, ExtensionCondition } from '../../workflow/condition.js';
import { SHIPPED_EXTENSIONS } from '../../workflow/extension-spec.js';
import { shippedModule } from '../../workflow/load/locate.js';
import { coveredBy, type ExtensionUse, lookUp, NO_AGENT, phaseOf } from '../../workflow/workflow.js';
import { scopeOf } from '../guard/scope.js';
import type { RunStorage } from '../run-storage.js';
import { importExtension } from './import.js';
import { type Passage, plainPassage } from './passage.js';
import type { Extension, ExtensionContext, RunInternals, ToolDefinition, WritingContext } from './types.js';

const DEFAULT_TIMEOUT = 60;

/** What the host needs from the fact loader. */
interface HostServices extends Omit<RunInternals, 'run' | 'project' | 'sandboxScope' | 'loadJson' | 'storeJson'> {
  offline: boolean;
  command(name: string): Promise<CommandResult>;
  /** Called once a file has been written. */
  forgetFiles(): void;
}

interface HostedTool extends Omit<ToolDefinition, 'run'> {
  name: string;
  run(decisions: Decision[], args: unknown): Promise<string>;
}

/** Calls a run's extensions, so that whatever goes wrong in one blocks the gate, with a reason. */
export class ExtensionHost {
  /** For each error, the first condition that threw it. */
  private readonly failedFirst = new Map<string, string>();

  constructor(
    private readonly run: Run,
    private readonly storage: RunStorage,
    private readonly supplied: Extension[],
    private readonly services: HostServices,
  ) {}

  async check(condition: ExtensionCondition, decisions: Decision[], gone: string[]): Promise<ConditionResult> {
    const [owner, member] = condition.name.split('.');
    try {
      const use = this.run.workflow.uses.find(({ name }) => name === owner) ?? { name: String(owner) };
      const result = await this.call(use, (extension) => {
        const definition = lookUp(extension.conditions, member);
        if (!definition) throw new Error('the extension no longer has it');
        return definition.check(this.context(use, decisions, condition.reads, gone), condition.args);
      });
      if (result === true) return { holds: true, reasons: [] };
      const { reasons, summary } = typeof result === 'object' && 'reasons' in result ? result : { reasons: result };
      if (isTexts(reasons) && (summary === undefined || isTexts(summary))) {
        return {
          holds: false,
          reasons: [reasons].flat(),
          summary: summary === undefined ? undefined : [summary].flat(),
        };
      }
      throw new Error('a check returns true, or one or more reasons why it is false');
    } catch (error) {
      const why = withPlace(error);
      // Several conditions may fail on one command, whose output need not be read twice.
      const first = this.failedFirst.get(why) ?? condition.name;
      this.failedFirst.set(why, first);
      const said = first === condition.name ? why : why.split('\n', 1);
      return { holds: 'unknown', reasons: [`${condition.name} cannot be evaluated: ${said}`] };
    }
  }

  async generate(decisions: Decision[]): Promise<string[]> {
    const errors: string[] = [];
    for (const use of this.run.workflow.uses) {
      await this.call(use, (extension) => extension.generate?.(this.writingContext(use, decisions))).catch((error) =>
        errors.push(`The extension ${use.name} could not generate its artifacts: ${withPlace(error)}`),
      );
    }
    return errors;
  }

  /** An error is left for the gate and the views to report, since they do the same work. */
  async beforeConfirm(confirming: string, decisions: Decision[]): Promise<void> {
    for (const use of this.run.workflow.uses) {
      const context = { ...this.writingContext(use, decisions), confirming };
      await this.call(use, (extension) => extension.beforeConfirm?.(context)).catch(() => {});
    }
  }

  async passages(
    kind: 'sections' | 'views' | 'result' | 'afterStart' | 'published',
    decisions: Decision[],
  ): Promise<Passage[]> {
    const passages: Passage[] = [];
    for (const use of this.run.workflow.uses) {
      try {
        const own = await this.call(use, (extension) => extension[kind]?.(this.context(use, decisions)));
        passages.push(...(own ?? []).map(plainPassage));
      } catch (error) {
        passages.push({ title: use.name, body: `This extension failed: ${withPlace(error)}`, tone: 'bad' });
      }
    }
    return passages;
  }

  /** The content of a file that a passage offers. Undefined if no extension makes one of this name. */
  async download(name: string, decisions: Decision[]): Promise<AsyncIterable<string | Buffer> | undefined> {
    for (const use of this.run.workflow.uses) {
      const content = await this.call(use, (extension) => extension.download?.(this.context(use, decisions), name));
      if (content) return content;
    }
    return undefined;
  }

  /** What an extension would see now, for its own commands. Undefined if the run does not use it. */
  contextOf(name: string, decisions: Decision[]): ExtensionContext | undefined {
    const use = this.run.workflow.uses.find((one) => one.name === name);
    return use && this.context(use, decisions);
  }

  /** The tools of the current phase. An extension that cannot be loaded has none, and `passages` says why. */
  async tools(): Promise<HostedTool[]> {
    const tools: HostedTool[] = [];
    for (const use of this.run.workflow.uses) {
      const own = await this.call(use, (extension) => extension.tools).catch(() => undefined);
      for (const [member, tool] of Object.entries(own ?? {})) {
        if (tool.phases && !tool.phases.includes(this.run.state.phase ?? '')) continue;
        const run = async (decisions: Decision[], args: unknown): Promise<string> =>
          String(await this.call(use, () => tool.run(this.writingContext(use, decisions), args)));
        tools.push({ name: `${use.name}.${member}`, description: tool.description, args: tool.args, run });
      }
    }
    return tools;
  }

  private async call<T>({ name, module }: ExtensionUse, work: (extension: Extension) => T | Promise<T>): Promise<T> {
    const shipped = SHIPPED_EXTENSIONS.includes(name) ? shippedModule(name) : undefined;
    const file = module === undefined ? shipped : resolve(this.storage.project.home, module);
    const extension = this.supplied.find((one) => one.name === name) ?? (file && (await importExtension(file)));
    if (!extension) throw new Error(`the extension ${name} was not supplied`);
    const seconds = extension.timeout ?? DEFAULT_TIMEOUT;
    let timer: NodeJS.Timeout | undefined;
    const deadline = new Promise<never>((_, reject) => {
      timer = setTimeout(() => reject(new Error(`it took more than ${seconds} s`)), seconds * 1000);
    });
    try {
      return await Promise.race([work(extension), deadline]);
    } finally {
      clearTimeout(timer);
    }
  }

  private context(
    use: ExtensionUse,
    decisions: Decision[],
    reads?: ConditionInputs,
    gone: string[] = [],
  ): ExtensionContext {
    const { id: run, task, phase = '', widget } = this.run.state;
    const declared = (name: string, isDeclared: boolean): void => {
      if (reads && !isDeclared) throw new Error(`it looks at "${name}", which its "reads" does not declare`);
    };
    const files = (name: string): string[] => {
      declared(name, coveredBy(reads?.files ?? [], name));
      return this.services
        .artifacts()
        .paths()
        .filter((path) => coveredBy([name], path) && !gone.includes(path));
    };
    return {
      run,
      task,
      phase,
      role: this.run.workflow.phases.find(({ id }) => id === phase)?.role ?? NO_AGENT,
      settings: structuredClone(use.settings),
      root: this.storage.project.home,
      env: { ...this.storage.project.env },
      offline: this.services.offline,
      confirming: widget?.widget === 'artifact-gate' ? widget.artifact : undefined,
      files,
      read: (path) => {
        const artifact = files(path).includes(path) ? this.services.artifacts().get(path) : undefined;
        if (artifact?.text !== undefined) return artifact.text;
        throw new Error(
          `${path} ${artifact ? (artifact.unusableBecause ?? 'is not text, or is too large to read.') : 'is missing.'}`,
        );
      },
      decisions: (type) => {
        declared(type, reads?.decisions?.includes(type) ?? false);
        return structuredClone(decisions.filter((decision) => decision.type === type));
      },
      command: (name) => this.services.command(name),
      internals: {
        ...this.services,
        run: this.run,
        project: this.storage.project,
        sandboxScope: () => scopeOf(this.run, this.storage, this.services.artifacts()),
        loadJson: (name) => this.storage.getJson(name),
        storeJson: async (name, value) => {
          if (this.run.state.seq > 0) await this.storage.put(name, JSON.stringify(value));
        },
      },
    };
  }

  private writingContext(use: ExtensionUse, decisions: Decision[]): WritingContext {
    const write = (artifact: string, content?: string | Uint8Array): void => {
      const { id, generated } = phaseOf(this.run.workflow, this.run.state.phase);
      const artifacts = this.services.artifacts();
      const file = staysInside(artifact) ? realTarget(artifacts.locate(artifact)) : '/';
      if (!coveredBy(generated, artifacts.nameOf(file) ?? '')) {
        throw new Error(`"${artifact}" is not a generated artifact of the phase ${id}`);
      }
      if (content === undefined) removeFile(file);
      else this.storage.writeFile(file, content);
      this.services.forgetFiles();
    };
    const generated = [...phaseOf(this.run.workflow, this.run.state.phase).generated];
    return {
      ...this.context(use, decisions),
      generated,
      write: (artifact, content = '') => write(artifact, content),
      remove: (artifact) => write(artifact),
    };
  }
}

function isTexts(value: unknown): boolean {
  const texts = [value].flat();
  return texts.length > 0 && texts.every((text) => typeof text === 'string' && text !== '');
}
