import { answerIn } from '../proposal/answer.js';
import { checkProposal, type Proposal } from '../proposal/proposal.js';
import { CloneToolHost } from './clone-tool-host.js';
import { ground } from './grounding.js';
import type { Job } from './job.js';
import type { Payload } from './payloads.js';
import { RemoteRepository } from './repository.js';
import { assign } from './session.js';
import { promptOf, taskWords } from './task-words.js';

const IMPLEMENTATION = '.implementation';
const HOW = `## How this works

You are in the testing repository, and the implementation is under \`${IMPLEMENTATION}/\`. Look around with \`list_files\`, \`search\` and
\`Read\`. Nobody reads along. End with the proposal, as one fenced JSON object.`;

export async function propose(job: Job, task: Payload<'propose-acceptance'>): Promise<Proposal> {
  const { sidecar, log } = job;
  // The default branch alone, so that no work on the task is even on disk.
  const tipOnly = ['--depth=1', '--single-branch', '--no-tags'];
  const testing = await RemoteRepository.clone(job, sidecar.source_repo, 'testing', tipOnly);
  await RemoteRepository.clone(job, sidecar.implementation_repo, `testing/${IMPLEMENTATION}`, tipOnly);
  const components = sidecar.components.filter(({ name }) => task.components.includes(name));
  const parts = [promptOf('propose'), ...taskWords(task, components), ...(await ground(job, testing.folder, [])), HOW];

  const { value: proposal, faults } = await assign(job, {
    host: new CloneToolHost(testing.folder),
    prompt: parts.join('\n\n'),
    turns: 30,
    seconds: 900,
    check: (said) => checkProposal(answerIn(said), task.components),
  });
  if (faults) throw new Error(`The proposal is refused, as it still has these faults: ${faults.join(' ')}`);
  log.event('info', 'acceptance-proposed', {
    expectations: proposal.expectations.map(({ id }) => id),
    datasets: Object.fromEntries(proposal.datasets.map(({ expectation, via }) => [expectation, via])),
    open_questions: proposal.open_questions.length,
  });
  return proposal;
}
