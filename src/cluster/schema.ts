// What only a cluster stores. BullMQ keeps its tables in a schema of its own, and migrates them itself.
import type { Store } from "../store/store.ts";

export const EVENTS_CHANNEL = "ramify_events";
/** NOTIFY takes less than 8000 bytes, and a payload begins with a few words of its own. */
export const MAX_PAYLOAD_BYTES = 7900;

const STATEMENTS = [
  "CREATE TABLE nodes (id TEXT PRIMARY KEY, data TEXT NOT NULL, seen_at TIMESTAMPTZ NOT NULL)",
  `CREATE FUNCTION announce_event() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
     PERFORM pg_notify('${EVENTS_CHANNEL}',
       NEW.seq || ' ' || CASE WHEN octet_length(NEW.data) <= ${MAX_PAYLOAD_BYTES} THEN NEW.data ELSE '' END);
     RETURN NULL;
   END $$`,
  "CREATE TRIGGER announce AFTER INSERT ON events FOR EACH ROW EXECUTE FUNCTION announce_event()",
];

export const addClusterTables = (store: Store): Promise<void> =>
  store.transact("schema", async (sql) => {
    const found = await sql("SELECT 1 FROM pg_tables WHERE schemaname = current_schema() AND tablename = 'nodes'");
    if (found.length === 0) for (const statement of STATEMENTS) await sql(statement);
  });
