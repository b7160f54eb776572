import { nearest } from '../../base/text/suggest.js';
import type { YamlFile } from '../../input/yaml/file.js';
import { isMapping, type ValuePath } from '../../input/zod-issues.js';
import { covers } from '../workflow.js';
import { normalPath } from './read-paths.js';

const DECLARED_UNDER = {
  tier: 'tiers',
  input: 'inputs',
  command: 'commands',
  schema: 'schemas',
  'decision type': 'decisions',
} as const;
type Kind = keyof typeof DECLARED_UNDER;

/** Checks references against the unvalidated declarations, so that one invalid declaration does not fail every use. */
export class NameChecker {
  readonly phases: string[];
  readonly artifacts: { path: string; phase: string }[] = [];
  private readonly declared = new Map<string, string[]>();

  constructor(
    readonly yaml: YamlFile,
    addedSchemas: string[],
  ) {
    const phases = yaml.raw(['phases']);
    this.phases = (Array.isArray(phases) ? phases : []).flatMap((p) => (isMapping(p) && p.id ? [String(p.id)] : []));
    const top = yaml.raw();
    for (const [key, value] of Object.entries(isMapping(top) ? top : {})) {
      const section = nearest(key, Object.values(DECLARED_UNDER));
      if (section && isMapping(value))
        this.declared.set(section, [...(this.declared.get(section) ?? []), ...Object.keys(value)]);
    }
    this.declared.set('schemas', [...this.all('schema'), ...addedSchemas]);
  }

  all(kind: Kind): string[] {
    return this.declared.get(DECLARED_UNDER[kind]) ?? [];
  }

  refer(at: ValuePath, kind: Kind, name: string): string {
    this.yaml.checkName(at, kind, name, this.all(kind), `Or declare it under "${DECLARED_UNDER[kind]}".`);
    return name;
  }

  /** The phase's position, or undefined once it is reported as unknown. */
  phase(at: ValuePath, id: string): number | undefined {
    return this.yaml.checkName(at, 'phase', id, this.phases) ? this.phases.indexOf(id) : undefined;
  }

  /** The artifact in its normal form, with its owner. One that no phase owns is reported. */
  artifact(at: ValuePath, written: string): { path: string; phase?: string } {
    const path = normalPath(written);
    const owned = this.artifacts.find((artifact) => covers(artifact.path, path));
    if (owned) return { path: owned.path === `${path}/` ? owned.path : path, phase: owned.phase };
    const known = this.artifacts.map((artifact) => artifact.path);
    const remedy = 'Or list it under "artifacts_out" or "artifacts_optional" of the phase that writes it.';
    this.yaml.checkName(at, 'artifact', written, known, remedy);
    return { path };
  }
}
