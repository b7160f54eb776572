import { chmodSync } from 'node:fs';

/** Writes a script that only prints a version, in place of an agent program. */
export function fakeProgram(place, name, output) {
  place.write(name, `#!/bin/sh\necho '${output}'`);
  chmodSync(place.path(name), 0o755);
}
