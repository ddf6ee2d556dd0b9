// The whole store, as one transaction sees it. Every query is a named method of one of these tables.

import type { RecordsInMemory } from "./records-in-memory.ts";
import type { Sql } from "./store.ts";
import { Arrivals, MovedGroups } from "./tables/arrivals.ts";
import { AuditLog } from "./tables/audit.ts";
import { Blobs } from "./tables/blobs.ts";
import { Outbox, Pairings, ProgressMessages, SpokenThreads, Threads, UndeliveredReplies } from "./tables/channels.ts";
import { EventLog } from "./tables/events.ts";
import { Inbox } from "./tables/inbox.ts";
import { Ledger } from "./tables/ledger.ts";
import { Notes } from "./tables/notes.ts";
import { DirectChats, Tokens } from "./tables/people.ts";
import { Approvals, Requests, Stops } from "./tables/requests.ts";
import { Runs } from "./tables/runs.ts";
import { Schedules } from "./tables/schedules.ts";
import { Sessions } from "./tables/sessions.ts";
import { UnsentSpans } from "./tables/spans.ts";
import { Tasks } from "./tables/tasks.ts";
import type { TranscriptCache } from "./tables/transcripts.ts";
import { Transcripts } from "./tables/transcripts.ts";

export class Tables {
  readonly sessions: Sessions;
  readonly runs: Runs;
  readonly requests: Requests;
  readonly stops: Stops;
  readonly inbox: Inbox;
  readonly tasks: Tasks;
  readonly transcripts: Transcripts;
  readonly blobs: Blobs;
  readonly events: EventLog;
  readonly ledger: Ledger;
  readonly #sql: Sql;
  #pairings: Pairings | undefined;
  #schedules: Schedules | undefined;
  #approvals: Approvals | undefined;

  constructor(sql: Sql, cache: TranscriptCache, member?: string, memory?: RecordsInMemory) {
    this.sessions = new Sessions(sql, member, memory);
    this.runs = new Runs(sql, memory);
    this.requests = new Requests(sql, memory);
    this.stops = new Stops(sql, memory);
    this.inbox = new Inbox(sql);
    this.tasks = new Tasks(sql);
    this.blobs = new Blobs(sql);
    this.transcripts = new Transcripts(sql, this.sessions, this.blobs, cache);
    this.events = new EventLog(sql);
    this.ledger = new Ledger(sql);
    this.#sql = sql;
  }

  // Most transactions use none of these.
  get pairings(): Pairings {
    this.#pairings ??= new Pairings(this.#sql);
    return this.#pairings;
  }
  get approvals(): Approvals {
    this.#approvals ??= new Approvals(this.#sql);
    return this.#approvals;
  }
  get schedules(): Schedules {
    this.#schedules ??= new Schedules(this.#sql);
    return this.#schedules;
  }
  get notes(): Notes {
    return new Notes(this.#sql);
  }
  get audit(): AuditLog {
    return new AuditLog(this.#sql);
  }
  get spans(): UnsentSpans {
    return new UnsentSpans(this.#sql);
  }
  get arrivals(): Arrivals {
    return new Arrivals(this.#sql);
  }
  get movedGroups(): MovedGroups {
    return new MovedGroups(this.#sql);
  }
  get outbox(): Outbox {
    return new Outbox(this.#sql);
  }
  get undelivered(): UndeliveredReplies {
    return new UndeliveredReplies(this.#sql);
  }
  get progress(): ProgressMessages {
    return new ProgressMessages(this.#sql);
  }
  get threads(): Threads {
    return new Threads(this.#sql);
  }
  get spokenThreads(): SpokenThreads {
    return new SpokenThreads(this.#sql);
  }
  get tokens(): Tokens {
    return new Tokens(this.#sql);
  }
  get directChats(): DirectChats {
    return new DirectChats(this.#sql);
  }

  async flush(): Promise<void> {
    for (const table of [
      this.sessions,
      this.runs,
      this.requests,
      this.#approvals,
      this.stops,
      this.#schedules,
      this.#pairings,
      this.events,
      this.ledger,
    ])
      if (table?.hasChanges) await table.flush();
  }
}
