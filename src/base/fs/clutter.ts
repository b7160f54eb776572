const CLUTTER = [
  // macOS and Windows, also through WSL.
  /^(\.DS_Store|\._.+|Thumbs\.db|desktop\.ini|.+:Zone\.Identifier)$/i,
  // Vim, Emacs, Kate, JetBrains, LibreOffice and Office.
  /^(\..+\.(sw[a-px]|kate-swp|un~)|.+~|#.+#|\.#.+|.+___jb_(tmp|old)___|\.~lock\..+#|~\$.+)$/,
];

/** Whether a file is one that a file manager or an editor leaves beside those that a person opens. */
export function isClutter(path: string): boolean {
  const name = path.slice(path.lastIndexOf('/') + 1);
  return CLUTTER.some((pattern) => pattern.test(name));
}
