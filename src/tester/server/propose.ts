import { parseAnswer } from '../proposal/answer.js';
import { checkProposal, type Proposal } from '../proposal/proposal.js';
import { CloneToolHost } from './agent/clone-tool-host.js';
import { phasePrompt, taskSections } from './agent/prompt.js';
import { runSession } from './agent/session.js';
import { fetchSources } from './grounding.js';
import type { TesterJob } from './job.js';
import type { TesterPayload } from './payloads.js';
import { TemporaryClone } from './repository.js';

const IMPLEMENTATION = '.implementation';
const SESSION_NOTES = `## How this works

You are in the testing repository, and the implementation is under \`${IMPLEMENTATION}/\`. Look around with \`list_files\`, \`search\` and
\`Read\`. No person is watching this session. End with the proposal, as one fenced JSON object.`;

/** Answers `propose-acceptance`: the agent reads both repositories and proposes. Throws if its proposal stays invalid. */
export async function propose(job: TesterJob, task: TesterPayload): Promise<Proposal> {
  const { sidecar, log } = job;
  // Only the default branch is cloned, so that no work on the task is even on disk.
  const tipOnly = ['--depth=1', '--single-branch', '--no-tags'];
  const testing = await TemporaryClone.clone(job, sidecar.source_repo, 'testing', tipOnly);
  await TemporaryClone.clone(job, sidecar.implementation_repo, `testing/${IMPLEMENTATION}`, tipOnly);
  const components = sidecar.components.filter(({ name }) => task.components.includes(name));
  const sources = await fetchSources(job, testing.folder, []);

  const { value: proposal, faults } = await runSession(job, {
    host: new CloneToolHost(testing.folder),
    prompt: [phasePrompt('propose'), ...taskSections(task, components), ...sources, SESSION_NOTES].join('\n\n'),
    turns: 30,
    seconds: 900,
    check: (reply) => checkProposal(parseAnswer(reply), task.components),
  });
  if (faults) throw new Error(`The proposal is refused, because it still has these errors: ${faults.join(' ')}`);
  log.event('info', 'acceptance-proposed', {
    expectations: proposal.expectations.map(({ id }) => id),
    datasets: Object.fromEntries(proposal.datasets.map(({ expectation, via }) => [expectation, via])),
    open_questions: proposal.open_questions.length,
  });
  return proposal;
}
