/** Prompts are Markdown files, imported as strings. */
declare module "*.md" {
  const text: string;
  export default text;
}
