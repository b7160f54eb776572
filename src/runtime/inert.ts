/** For where no code block can be, as in a title or a commit: an unseen joiner keeps GitHub from finding a mention or an issue in it. */
export const inert = (text: string): string =>
  text.replace(/@(?=\w)|#(?=\d)|\bGH-(?=\d)|\/(?=(?:issues|pull)\/\d)/gi, '$&\u2060');
