import { readText } from '../../../input/encoding.js';
import { validatorFor } from '../../../input/json-schema.js';
import { InvalidInput } from '../../../input/problems.js';
import { parseData } from '../../../input/yaml/data-file.js';
import { LINKING_SCHEMA, type Linking } from '../../../sql/verify/linking.js';
import { verifyQuery } from '../../../sql/verify/verify-query.js';
import { EXIT, type Invocation } from '../../invocation.js';
import { failure, success } from '../../output.js';
import { inWorkspace } from '../../shared/sql-workspace.js';

/** Verifies a query against a linking. It fails if there is a finding. */
export const verify = inWorkspace(async (workspace, { options, out }: Invocation<'sql verify'>) => {
  const file = options.linking;
  const linking = parseData(file, readText(file));
  const errors = validatorFor(LINKING_SCHEMA)(linking);
  const remedy = 'A linking has "candidates", and may have "joins", "values" and "formulas".';
  if (errors.length > 0) throw new InvalidInput(errors.map((message) => ({ file, message, remedy })));
  const verification = await verifyQuery(workspace, linking as Linking, readText(options.file));
  out.data(verification);
  out.print(
    verification.ok
      ? [success('The query is the one that the linking describes.')]
      : verification.findings.map(({ message }) => failure(message)),
  );
  return verification.ok ? EXIT.done : EXIT.failed;
});
