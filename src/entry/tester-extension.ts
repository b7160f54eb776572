export { tester as default } from '../tester/extension/extension.js';
