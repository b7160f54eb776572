#!/usr/bin/env node
const { existsSync, readFileSync } = require('node:fs');
const { Script } = require('node:vm');

// The build fills in the commands of quick-handlers.ts. Their bundle starts sooner than the one with every command.
const QUICK_COMMANDS = [];
const filename = require.resolve(QUICK_COMMANDS.includes(process.argv[2]) ? './cli-quick.cjs' : './cli-full.cjs');

// Bytecode cuts a short command's time by 40%. Only the Node that ran the build can use it; others compile the source.
const bytecode = `${filename}.${process.version}-${process.platform}-${process.arch}.bin`;
const cachedData = existsSync(bytecode) ? readFileSync(bytecode) : undefined;
const script = new Script(readFileSync(filename, 'utf8'), { filename, cachedData });

module.exports = { script, bytecode };
script.runInThisContext()(require, filename, (name) => import(name));
