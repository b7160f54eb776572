// What an agent program's own shell tool runs in place of the model's command. Runthrough runs that in the sandbox.
import { get } from 'node:http';

get(process.argv[2] ?? '', (response) => {
  process.exitCode = Number(response.headers['x-exit-code'] ?? 1);
  response.pipe(process.stdout);
}).on('error', (error) => {
  process.exitCode = 1;
  process.stderr.write(`Runthrough did not run the command: ${error.message}\n`);
});
