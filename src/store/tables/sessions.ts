import { ownerOf } from "../../people/ownership.ts";
import type { Session } from "../records/session.ts";
import type { RecordsInMemory } from "../records-in-memory.ts";
import type { Sql, Value } from "../store.ts";
import type { TableSpec } from "./table.ts";
import { blankOf, Table } from "./table.ts";

/** `live_until` of a session that has an unfinished run. */
const FOREVER = Number.MAX_SAFE_INTEGER;

const BELOW = "root = ? AND depth > 0 AND path LIKE ?";
const below = ({ root, path }: Session): Value[] => [root, path ? `${path}.%` : "%"];

export type Reach = "children" | "subtree";

/** Those below `top` that are at work, or that ended after `since`. */
const recentBelow = (top: Session, reach: Reach, since: number): [string, ...Value[]] =>
  reach === "children"
    ? ["parent = ? AND live_until > ?", top.key, since]
    : [`${BELOW} AND live_until > ?`, ...below(top), since];

export interface SessionFilter {
  root?: string;
  parent?: string;
  agent?: string;
  depth?: number;
  role?: string;
  status?: string;
  owner?: string;
  /** A part of its key or its label, in any case. */
  search?: string;
}

const FILTERED = ["root", "parent", "agent", "depth", "role", "status", "owner"] as const;

const spec: TableSpec<Session> = {
  name: "sessions",
  idOf: (session) => session.key,
  // biome-ignore format: a list of names
  blank: blankOf([
    "agentId", "lineage", "senderRules", "model", "thinking", "instructions", "tags", "label", "runTimeoutSeconds",
    "outputSchema", "unlistedOnceEnded", "worktree", "isolation", "workflow", "key", "root", "ancestors", "path",
    "handle", "task", "subagentRole", "createdAt", "oneOff", "inChat", "transcript", "length", "windowFrom",
    "unsignedBefore", "notes", "spawned", "spawnedBeforeReset", "usageByModel", "descendantUsage", "seen",
    "alwaysApproved", "latest",
  ]),
  columnsOf: ({ root, ancestors, path, agentId, lineage, handle, label, latest, createdAt, oneOff }) => ({
    root,
    parent: ancestors.at(-1)?.key ?? null,
    path,
    depth: ancestors.length,
    agent: agentId,
    role: lineage.at(-1)?.role ?? null,
    owner: ownerOf({ lineage }) ?? null,
    handle: handle ?? null,
    label: label?.toLowerCase() ?? null,
    status: latest.status,
    created_at: createdAt,
    live_until: latest.state === "ended" ? latest.changedAt : FOREVER,
    expires: Number(oneOff ?? ancestors.length > 0),
  }),
};

export class Sessions extends Table<Session> {
  readonly #member: string | undefined;

  /** With a `member`, only that person's sessions are found or listed. The other queries start from one that was. */
  constructor(sql: Sql, member?: string, memory?: RecordsInMemory) {
    super(sql, spec, memory);
    this.#member = member;
  }

  override async find(key: string): Promise<Session | undefined> {
    const session = await super.find(key);
    if (this.#member === undefined || !session) return session;
    // A conversation can change hands, and its sub-agents go with it.
    const conversation = await super.find(session.root);
    return conversation && ownerOf(conversation) === this.#member ? session : undefined;
  }

  /** Whose a stored session is, even one that `find` hides. It is null for nobody's, and undefined if there is none. */
  async storedOwnerOf(key: string): Promise<string | null | undefined> {
    return (await this.sql<{ owner: string | null }>("SELECT owner FROM sessions WHERE id = ?", key))[0]?.owner;
  }

  /** The deepest first. */
  async liveBelow(top: Session, limit: number): Promise<Session[]> {
    const ids = await this.ids(
      `${BELOW} AND live_until = ? ORDER BY depth DESC, path LIMIT ?`,
      ...below(top),
      FOREVER,
      limit,
    );
    return this.#all(ids);
  }

  countLiveBelow(top: Session): Promise<number> {
    return this.count(`${BELOW} AND live_until = ?`, ...below(top), FOREVER);
  }

  /** In every tree. */
  liveSubagents(): Promise<Session[]> {
    return this.where("depth > 0 AND live_until = ?", FOREVER);
  }

  /** Sub-agents whose live run is for a request, the shallowest first. The caller flushes the runs. */
  async workingFor(request: string, limit: number): Promise<Session[]> {
    const working = "SELECT session FROM runs WHERE request = ? AND ended_at IS NULL";
    return this.#all(await this.ids(`depth > 0 AND id IN (${working}) ORDER BY depth, path LIMIT ?`, request, limit));
  }

  /** At work or not, in no order. */
  someBelow(top: Session, limit: number): Promise<Session[]> {
    return this.where(`${BELOW} LIMIT ?`, ...below(top), limit);
  }

  /** Those at work and nearest the top first. */
  async recentBelow(top: Session, reach: Reach, since: number, limit: number): Promise<Session[]> {
    const [clause, ...parameters] = recentBelow(top, reach, since);
    const order = "ORDER BY live_until DESC, depth, created_at, path";
    return this.#all(await this.ids(`${clause} ${order} LIMIT ?`, ...parameters, limit));
  }

  countRecentBelow(top: Session, reach: Reach, since: number): Promise<number> {
    return this.count(...recentBelow(top, reach, since));
  }

  /** Those that may go by `name`, as a list number or as a handle or label in lower case. */
  async calledBelow(top: Session, reach: Reach, since: number, name: string, limit: number): Promise<Session[]> {
    const [clause, ...parameters] = recentBelow(top, reach, since);
    const path = top.path ? `${top.path}.${name}` : name;
    const named = "(path = ? OR handle = ? OR label = ?)";
    return this.where(
      `${clause} AND ${named} ORDER BY created_at DESC LIMIT ?`,
      ...parameters,
      path,
      name,
      name,
      limit,
    );
  }

  /** The index gives those that ended last first, and they are the ones that are asked for. */
  async childWithHandle(parent: Session, handle: string): Promise<Session | undefined> {
    return (await this.where("parent = ? AND handle = ? ORDER BY live_until DESC LIMIT 1", parent.key, handle))[0];
  }

  recentChildKeys(parent: Session, since: number, limit: number): Promise<string[]> {
    return this.ids("parent = ? AND live_until > ? ORDER BY live_until DESC LIMIT ?", parent.key, since, limit);
  }

  /** Conversations, and the sub-agents that were at work after `since`. With none: all, the oldest first. */
  async list(wanted: SessionFilter, since: number | undefined, limit: number, offset: number): Promise<Session[]> {
    const filter = { ...wanted, owner: this.#member ?? wanted.owner };
    const given = FILTERED.filter((column) => filter[column] !== undefined);
    const pattern = filter.search && `%${filter.search.replace(/[!%_]/g, "!$&")}%`;
    // A label is stored in lower case. A key is not, and databases differ in which letters they fold.
    const named = pattern ? " AND (lower(id) LIKE lower(?) ESCAPE '!' OR label LIKE ? ESCAPE '!')" : "";
    const tests = given.map((column) => ` AND ${column} = ?`).join("") + named;
    const values = [
      ...given.map((column) => filter[column] ?? null),
      ...(pattern ? [pattern, pattern.toLowerCase()] : []),
    ];
    const page = await this.sql<{ id: string }>(
      `SELECT id, live_until, created_at FROM sessions WHERE expires = 0${tests}
       UNION ALL SELECT id, live_until, created_at FROM sessions WHERE expires = 1 AND live_until > ?${tests}
       ORDER BY ${since === undefined ? "created_at" : "live_until DESC"}, id LIMIT ? OFFSET ?`,
      ...[...values, since ?? -1, ...values, limit, offset],
    );
    return this.#all(page.map(({ id }) => id));
  }

  /** A page of one tree, or of all, in the order of their keys. */
  after(key: string, root: string | undefined, limit: number): Promise<Session[]> {
    return root === undefined
      ? this.where("id > ? ORDER BY id LIMIT ?", key, limit)
      : this.where("root = ? AND id > ? ORDER BY id LIMIT ?", root, key, limit);
  }

  /** Sub-agents and one-off conversations that ended before `cutoff`. */
  expired(cutoff: number, limit: number): Promise<Session[]> {
    return this.where("expires = 1 AND live_until < ? LIMIT ?", cutoff, limit);
  }

  /** Sorting ids, and then reading the few records that are wanted, is far cheaper than sorting records. */
  async #all(ids: readonly string[]): Promise<Session[]> {
    const sessions: (Session | undefined)[] = [];
    for (const id of ids) sessions.push(await this.find(id));
    return sessions.filter((session) => session !== undefined);
  }
}
