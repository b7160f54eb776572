import { test } from 'node:test';
import { registerCases } from 'runthrough/cases';
import * as cases from './cases.js';
import { inMemory, overHttp } from './model.js';

const { CATALOGUE_URL, AMQP_URL } = process.env;
const { acquiredBook, ...others } = cases;
const built = Object.values(others).map((build) => build());

if (CATALOGUE_URL && !AMQP_URL) test.skip(`${acquiredBook().name} (left out: AMQP_URL is not set)`);
else built.push(acquiredBook());

registerCases(test, built, CATALOGUE_URL ? overHttp : inMemory);
