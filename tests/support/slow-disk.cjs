// Preloaded into the command line: each append waits, so that racing processes overlap, and each sync is reported.
const fs = require('node:fs');

const { openSync, fdatasyncSync } = fs;
const paths = new Map();
fs.openSync = (path, flags, mode) => {
  if (flags & fs.constants.O_APPEND) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 400);
  const fd = openSync(path, flags, mode);
  paths.set(fd, path);
  return fd;
};
fs.fdatasyncSync = (fd) => {
  fdatasyncSync(fd);
  fs.writeSync(1, `synced ${paths.get(fd)}\n`);
};
