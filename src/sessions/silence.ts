// A model says NO_REPLY to show nothing. One filter serves streams and whole replies, so the two cannot disagree.

const TOKENS = ["NO_REPLY", "no_reply"];
const OPENING = /^[ "'`*_“”‘’]{0,8}/;
const TOKEN_LINE = new RegExp(`${OPENING.source}(${TOKENS.join("|")})[ "'\`*_“”‘’.]{0,8}$`);

const mayBecomeToken = (line: string): boolean =>
  TOKEN_LINE.test(line) || TOKENS.some((token) => token.startsWith(line.replace(OPENING, "")));

/** Lets text through as soon as it is certain to be shown. */
export class SilenceFilter {
  /** White space and token lines. They are shown only if other text comes both before and after them. */
  #gap = "";
  /** The current line, for as long as it could turn out to be the token. */
  #line = "";
  #lineIsOrdinary = false;
  #hasShown = false;

  push(chunk: string): string {
    let shown = "";
    for (const piece of chunk.split(/(?<=\n)/)) {
      const complete = piece.endsWith("\n");
      this.#line += piece;
      const bare = this.#line.trim();
      this.#lineIsOrdinary ||= !(complete ? bare === "" || TOKEN_LINE.test(bare) : mayBecomeToken(bare));
      if (!this.#lineIsOrdinary && !complete) continue;
      const body = this.#lineIsOrdinary ? this.#line.trimEnd() : "";
      if (body) {
        shown += this.#hasShown ? this.#gap + body : body.trimStart();
        this.#hasShown = true;
        this.#gap = "";
      }
      this.#gap += this.#line.slice(body.length);
      this.#line = "";
      if (complete) this.#lineIsOrdinary = false;
    }
    return shown;
  }

  end(): string {
    return this.push("\n");
  }
}

/** What a person is shown of a reply: "" when it is empty or silent. */
export const visible = (reply: string): string => new SilenceFilter().push(`${reply}\n`);
