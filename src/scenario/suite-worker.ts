import { parentPort, workerData } from 'node:worker_threads';
import { playShare } from './suite.js';

for await (const played of playShare(workerData)) parentPort?.postMessage(played);
