import { MIMEType } from "node:util";
import { convert, type HtmlToTextOptions } from "html-to-text";
import { within } from "../../base/deadline.ts";
import { Refusal } from "../../base/errors.ts";
import type { Download } from "./download.ts";

/** The parser's time grows with the square of a page's depth. */
const MAX_CONVERT_MS = 2000;
const MAX_DEPTH = 200;
const TEXT_TYPE = /^text\/|[/+](json|x-ndjson|xml|javascript|yaml|toml)$/;
const SKIPPED = ["img", "svg", "nav", "template", "iframe", "select", "title"];

const optionsFor = (url: string): HtmlToTextOptions => ({
  wordwrap: false,
  limits: { maxDepth: MAX_DEPTH },
  selectors: [
    ...SKIPPED.map((selector) => ({ selector, format: "skip" })),
    ...[1, 2, 3, 4, 5, 6].map((level) => ({ selector: `h${level}`, options: { uppercase: false } })),
    {
      selector: "a",
      options: { hideLinkHrefIfSameAsText: true, pathRewrite: (href: string) => URL.parse(href, url)?.href ?? href },
    },
    // Not as an aligned table, whose padding can be many times its text.
    { selector: "tr", format: "block", options: { leadingLineBreaks: 1, trailingLineBreaks: 1 } },
    ...["th", "td"].map((selector) => ({ selector, format: "inlineSurround", options: { suffix: " | " } })),
  ],
});

/** What a person would read on the page. */
export function readable({ url, contentType, body }: Download): string {
  const { essence, params } = new MIMEType(contentType);
  if (!TEXT_TYPE.test(essence)) throw new Refusal(`${url} is ${essence}, not text.`);
  const text = new TextDecoder(params.get("charset") ?? "utf-8").decode(body);
  if (!essence.includes("html")) return text;
  try {
    return within(MAX_CONVERT_MS, () => convert(text, optionsFor(url)));
  } catch {
    throw new Refusal(`The HTML of ${url} is too tangled to read.`, "LIMIT");
  }
}
