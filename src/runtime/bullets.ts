/** A Markdown list, whose items may have several lines. */
export const bullets = (items: string[]): string =>
  items.map((item) => `- ${item.replaceAll('\n', '\n  ')}`).join('\n');
