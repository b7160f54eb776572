export { proof as default } from '../proof/workflow/extension.js';
