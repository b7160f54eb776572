#!/usr/bin/env node
const { existsSync, readFileSync } = require('node:fs');
const { Script } = require('node:vm');

// The full file has every command. The quick one has only these, and starts sooner.
const QUICK = /^(status|list|log|task|verify|complete|advance|approve|request-changes|reply|answer)$/;
const filename = require.resolve(QUICK.test(process.argv[2]) ? './cli-quick.cjs' : './cli-full.cjs');

// The build leaves bytecode for the Node that ran it, which spares two fifths of a short command. Any other compiles the text.
const bytecode = `${filename}.${process.version}-${process.platform}-${process.arch}.bin`;
const cachedData = existsSync(bytecode) ? readFileSync(bytecode) : undefined;
const script = new Script(readFileSync(filename, 'utf8'), { filename, cachedData });

module.exports = { script, bytecode };
script.runInThisContext()(require, filename, (name) => import(name));
