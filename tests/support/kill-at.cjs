// Preloaded into the command line: it is killed just before its nth change to the disk. A write is left half done.
const fs = require('node:fs');

let left = Number(process.env.KILL_AT);
const changes = ['writeFileSync', 'renameSync', 'mkdirSync', 'symlinkSync', 'unlinkSync', 'rmdirSync', 'fdatasyncSync'];
for (const name of changes) {
  const original = fs[name];
  fs[name] = (...args) => {
    if (--left === 0) {
      // The kernel does not tear a write as short as the head.
      if (name === 'writeFileSync' && args[1].length > 100) original(args[0], args[1].slice(0, -20));
      process.kill(process.pid, 'SIGKILL');
    }
    return original(...args);
  };
}
