import { count } from "../../base/text.ts";

const END_BYTES = 20_000;

/** The start and the end of a stream of any length, in constant memory. */
export class HeadAndTail {
  #head = Buffer.alloc(0);
  #tail = Buffer.alloc(0);
  #total = 0;

  add(chunk: Buffer): void {
    const room = END_BYTES - this.#head.length;
    if (room > 0) this.#head = Buffer.concat([this.#head, chunk.subarray(0, room)]);
    this.#tail = Buffer.concat([this.#tail, chunk.subarray(room)]).subarray(-END_BYTES);
    this.#total += chunk.length;
  }

  text(): string {
    if (this.#total <= 2 * END_BYTES) return Buffer.concat([this.#head, this.#tail]).toString();
    // The word at each cut goes too: half a secret would not be recognised and redacted.
    const head = this.#head.toString().replace(/\S{1,300}$/, "");
    const tail = this.#tail.toString().replace(/^\S{1,300}/, "");
    const note = `[The middle of ${count(this.#total, "byte")} is cut; to see it all, send the output to a file]`;
    return `${head}\n${note}\n${tail}`;
  }
}
