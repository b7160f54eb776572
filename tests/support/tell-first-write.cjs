// Preloaded into the command line: it tells its parent, on descriptor 3, when it first changes the disk.
const fs = require('node:fs');

let hasTold = false;
for (const name of ['writeFileSync', 'renameSync', 'mkdirSync', 'symlinkSync', 'cpSync', 'createWriteStream']) {
  const original = fs[name];
  fs[name] = (...args) => {
    if (!hasTold) fs.writeSync(3, '.');
    hasTold = true;
    return original(...args);
  };
}
require('node:module').syncBuiltinESMExports();
