import { dirname, isAbsolute } from 'node:path';
import { field, textAt } from '../../base/json.js';
import { fenced } from '../../base/text/markdown.js';
import type { Guard } from '../../runtime/guard/guard.js';
import {
  frontMatterOf,
  INSTRUCTION_FILES,
  type InstructionFile,
  instructionsOnDisk,
  localInstructions,
  NESTED,
  personalInstructions,
  RULES,
  SKILLS,
} from './files.js';

/** The most of one file that goes into a prompt, and of all those that apply only to some paths. */
const MAX_CHARACTERS = 40_000;

/** What one agent is told of a project's and a person's instructions. */
export class Instructions {
  /** Sections for the prompt. */
  readonly sections: string[] = [];
  /** The files that the agent has, or can ask for. */
  readonly loaded: string[] = [];
  /** Each file that it does not get, with the reason. */
  readonly leftOut: string[] = [];
  /** Whether it needs the tool, for something that is only listed or is cut short. */
  needsTool = false;
  private readonly listed: string[] = [];

  /** `files` are all that the role may have. */
  private constructor(readonly files: InstructionFile[]) {}

  /** `all` are the project's files. The role of the guard's phase gets only those that it may read. */
  static async of(guard: Guard, all: InstructionFile[], personalPlaces: string[] = []): Promise<Instructions> {
    const { project } = guard;
    const verdicts = await Promise.all(all.map(({ path }) => guard.checkRead(path)));
    const readable = all.filter((_, at) => 'file' in (verdicts[at] ?? {}));
    const personal = await personalInstructions(personalPlaces, project);
    const local = guard.pinned('local-instructions', () => localInstructions(project));
    const instructions = new Instructions([...personal, ...readable, ...local]);
    for (const file of personal) instructions.include(file);
    instructions.includeProject();
    for (const file of local) instructions.include(file);
    for (const file of all.filter((one) => !readable.includes(one)))
      instructions.leftOut.push(`${file.name} (this role may not read it)`);
    const imported = new Set(instructions.files.flatMap(({ imports = [] }) => imports));
    for (const name of imported)
      if (name.endsWith('.md') && ![...all, ...personal].some((file) => file.name === name))
        instructions.leftOut.push(`${name} (imported, but not committed or not found)`);
    return instructions;
  }

  /** The prompt's sections for a folder in which no agent has worked yet. Its agent reads the other files there. */
  static async sectionsIn(root: string): Promise<string[]> {
    const instructions = new Instructions(await instructionsOnDisk(root));
    for (const name of INSTRUCTION_FILES) instructions.include(instructions.find(name));
    return instructions.sections;
  }

  /** A whole file with all that it imports, for the tool. Undefined if the agent may not have it. */
  read(name: string): string | undefined {
    const files = this.withImports(this.find(name));
    return files.length > 0 ? files.map((file) => `## ${file.name}\n\n${fenced(file.text)}`).join('\n\n') : undefined;
  }

  private find(name: string): InstructionFile | undefined {
    return this.files.find((file) => file.name === name);
  }

  private withImports(first?: InstructionFile): InstructionFile[] {
    const files = new Set(first && [first]);
    for (const { imports = [] } of files)
      for (const file of imports.flatMap((name) => this.find(name) ?? [])) files.add(file);
    return [...files];
  }

  private includeProject(): void {
    for (const name of INSTRUCTION_FILES) this.include(this.find(name));
    let room = MAX_CHARACTERS;
    for (const file of this.files.filter(({ name }) => !isAbsolute(name) && (RULES.test(name) || NESTED.test(name)))) {
      const paths = RULES.test(file.name) ? field(frontMatterOf(file), 'paths') : `${dirname(file.name)}/`;
      const scope = paths ? `for ${[paths].flat().join(', ')}` : '';
      const length = scope ? this.withImports(file).reduce((sum, { text }) => sum + text.length, 0) : 0;
      if (length > room) this.list(file, `Read it before you work on those files: it is ${scope}.`);
      else this.include(file, scope);
      room -= length > room ? 0 : length;
    }
    for (const file of this.files.filter(({ name }) => name.replace(SKILLS, '') === 'SKILL.md' && SKILLS.test(name))) {
      const about = frontMatterOf(file);
      if (field(about, 'disable-model-invocation') === true)
        this.leftOut.push(`${file.name} (only a person may invoke it)`);
      else this.list(file, `A skill. ${textAt(about, 'description').replace(/\s+/g, ' ').slice(0, 1024)}`);
    }
    if (this.listed.length === 0) return;
    const how = 'When one applies, get it with the tool `instructions`, which also gives the other files of a skill.';
    this.sections.push(`## More instructions of the project\n\n${how}\n\n${this.listed.join('\n')}`);
  }

  private list({ name }: InstructionFile, about: string): void {
    this.listed.push(`- ${name}: ${about}`);
    this.loaded.push(name);
    this.needsTool = true;
  }

  private include(first?: InstructionFile, scope = ''): void {
    for (const { name, text } of this.withImports(first)) {
      const isRepeated = this.loaded.some((other) => other === name || (!scope && this.find(other)?.text === text));
      if (isRepeated) continue;
      const whose = isAbsolute(name) ? "The person's own instructions" : "The project's own instructions";
      const rest = text.length > MAX_CHARACTERS ? `\n\nTruncated. Read the rest in ${name}.` : '';
      this.sections.push(
        `## ${whose}${scope && ` ${scope}`}, from ${name}\n\n${fenced(text.slice(0, MAX_CHARACTERS))}${rest}`,
      );
      this.loaded.push(name);
      this.needsTool ||= rest !== '';
    }
  }
}
