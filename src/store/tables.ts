// Each record's table, and the columns that its queries need.
import { chatOf } from "../sessions/route.ts";
import { Queue } from "./queue.ts";
import type { Approval, Mail, Note, Outgoing, Request, Run, Session, Task } from "./records.ts";
import type { Sql } from "./store.ts";
import { Table, type TableSpec } from "./table.ts";

/** `live_until` of a session that has an unfinished run. */
export const FOREVER = Number.MAX_SAFE_INTEGER;

/** When a worker should next look at a run. One that is held is due because its worker may be dead. */
export const dueAt = (run: Run): number | undefined => (run.held || run.state === "queued" ? 0 : run.wait?.until);

const sessions: TableSpec<Session> = {
  name: "sessions",
  idOf: (session) => session.key,
  columnsOf: ({ root, ancestors, path, agentId, lineage, latest, createdAt, oneOff }) => ({
    root,
    parent: ancestors.at(-1)?.key ?? null,
    path,
    depth: ancestors.length,
    agent: agentId,
    role: lineage.at(-1)?.role ?? null,
    status: latest.status,
    created_at: createdAt,
    live_until: latest.state === "ended" ? latest.changedAt : FOREVER,
    expires: Number(oneOff ?? ancestors.length > 0),
  }),
};

const runs: TableSpec<Run> = {
  name: "runs",
  idOf: (run) => run.id,
  columnsOf: (run) => ({
    root: run.root,
    session: run.session,
    parent: run.parent?.session ?? null,
    request: run.request,
    ended_at: run.endedAt ?? null,
    busy: Number(run.held || run.state !== "ended"),
    due_at: dueAt(run) ?? null,
  }),
};

const requests: TableSpec<Request> = {
  name: "requests",
  idOf: (request) => request.id,
  columnsOf: ({ root, endedAt }) => ({ root, ended_at: endedAt ?? null }),
};

const approvals: TableSpec<Approval> = { name: "approvals", idOf: ({ id }) => id, columnsOf: ({ root }) => ({ root }) };

export class Tables {
  readonly sql: Sql;
  readonly sessions: Table<Session>;
  readonly runs: Table<Run>;
  readonly requests: Table<Request>;
  readonly approvals: Table<Approval>;
  readonly inbox: Queue<Mail>;
  readonly tasks: Queue<Task>;
  readonly outbox: Queue<Outgoing>;
  readonly notes: Queue<Note>;

  constructor(sql: Sql) {
    this.sql = sql;
    this.sessions = new Table(sql, sessions);
    this.runs = new Table(sql, runs);
    this.requests = new Table(sql, requests);
    this.approvals = new Table(sql, approvals);
    this.inbox = new Queue(sql, "inbox", ({ session, request, kind }) => ({ session, request, kind }));
    this.tasks = new Queue(sql, "tasks", ({ parent, runId, request }) => ({
      parent: parent.session,
      run: runId,
      request,
    }));
    this.outbox = new Queue(sql, "outbox", ({ route }) => ({ channel: route.channel, chat: chatOf(route.place) }));
    this.notes = new Queue(sql, "notes", ({ root, agentId }) => ({ root, agent: agentId }));
  }

  async flush(): Promise<void> {
    for (const table of [this.sessions, this.runs, this.requests, this.approvals]) await table.flush();
  }
}
