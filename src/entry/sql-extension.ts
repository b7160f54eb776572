export { sql as default } from '../sql/flow/extension.js';
