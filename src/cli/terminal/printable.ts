/**
 * Text that a terminal shows and does not obey: control characters other than line feed and tab are spelled out.
 * The spelling is JSON's, so JSON keeps its meaning.
 */
export const printable = (text: string): string =>
  text
    .replaceAll("\r\n", "\n")
    .replace(/[^\P{Cc}\n\t]/gu, (control) => `\\u${control.charCodeAt(0).toString(16).padStart(4, "0")}`);
