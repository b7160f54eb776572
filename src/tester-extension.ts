export { tester as default } from './tester/extension.js';
