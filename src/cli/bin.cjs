#!/usr/bin/env node
// The full file has every command. The quick one has only these, and starts sooner.
const QUICK = /^(status|list|log|task|verify|complete|advance|approve|request-changes|reply|answer)$/;
require(QUICK.test(process.argv[2]) ? './cli-quick.cjs' : './cli-full.cjs');
