import { expect, test } from 'vitest';
import { PROJECTS } from '../../support/proof/projects.js';
import { shortcutsFor } from '../../support/proof/shortcuts.js';

test('the catalogue of shortcuts has at least 25 kinds', () => {
  expect(shortcutsFor(PROJECTS[0]).length).toBeGreaterThanOrEqual(25);
});
