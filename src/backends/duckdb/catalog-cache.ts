/**
 * DuckDB lists every table to tell of one, so asking for each write costs the square of a project's size. While this
 * process holds the write lock, the catalog changes only by our writes, whose effect is known, and by the user's scripts.
 *
 * What a write does not tell is the definition of the table that it creates. That stays unread, and is read for all such
 * tables at once, before a script could alter one.
 */
import type { Write } from "../../core/plan/write.js";
import type { TableName } from "../../core/relation.js";
import type { Session, Sessions } from "../embedded/session.js";
import { type Catalog, type Entry, type Lookup, tokenIn, UNREAD } from "./catalog.js";
import { type Known, Listing } from "./listing.js";

function lookupOf(catalog: Catalog, session: Session, get: (table: TableName) => Promise<Known> | Known): Lookup {
  return {
    async entry(table) {
      const known = await get(table);
      if (known === "unknown") return catalog.entry(session, table);
      return known === "absent" ? undefined : known;
    },
    async find(tables) {
      const known = await Promise.all(tables.map(get));
      const unknown = tables.filter((_, at) => known[at] === "unknown");
      const found = known.flatMap((each) =>
        typeof each === "string" ? [] : [[catalog.key(each.table), each] as const],
      );
      return new Map([...found, ...(await catalog.find(session, unknown))]);
    },
  };
}

export class CatalogCache {
  /** Absent while the catalog may change unseen. */
  listing: Listing | undefined;
  private scripts = 0;
  private readonly commits = new Set<Promise<unknown>>();
  /** The tokens of the tables whose definition is unread, and the definitions that have since been read. */
  private readonly unread = new Set<string>();
  private readonly definitions = new Map<string, string>();

  /** A reader may share its instance with a writer, so without `hasLock` nothing is kept. */
  constructor(
    readonly catalog: Catalog,
    private readonly sessions: Sessions,
    private readonly hasLock: boolean,
  ) {
    this.forget();
  }

  /** For a session that is in no transaction. */
  on(session: Session): Lookup {
    return lookupOf(this.catalog, session, (table) => this.listing?.get(table) ?? "unknown");
  }

  forget(): void {
    this.listing = this.hasLock && this.scripts === 0 ? new Listing(this.catalog, this.sessions) : undefined;
  }

  /** Call `afterScripts` when the transaction has ended, even if this fails. */
  async beforeScripts(): Promise<void> {
    this.scripts++;
    this.forget();
    await this.readDefinitions();
  }

  afterScripts(): void {
    this.scripts--;
    this.forget();
  }

  async readDefinitions(sessions = this.sessions): Promise<void> {
    await Promise.allSettled(this.commits);
    const tokens = new Set(this.unread);
    if (tokens.size === 0) return;
    const tables = await sessions.use((session) => this.catalog.all(session, "tables"));
    for (const { comment, definition } of tables.values()) {
      const token = tokenIn(comment);
      // Of two overlapping reads, the later may follow a script.
      if (token && tokens.has(token) && this.unread.has(token)) this.definitions.set(token, definition);
    }
    for (const token of tokens) this.unread.delete(token);
    this.forget();
  }

  /** What the table with this token was created as. */
  definitionOf(token: string): string | undefined {
    return this.definitions.get(token);
  }

  /** Runs a commit, and keeps what it has changed. */
  async commit(changes: CatalogChanges, work: () => Promise<void>): Promise<void> {
    const done = work().then(() => this.keep(changes));
    this.commits.add(done);
    await done.finally(() => this.commits.delete(done));
  }

  /** Part of a failed transaction may have been committed. */
  abandon(changes: CatalogChanges): void {
    for (const key of changes.known.keys()) this.listing?.committed.set(key, "unknown");
  }

  private keep(changes: CatalogChanges): void {
    for (const [key, known] of changes.known) {
      this.listing?.committed.set(key, changes.listing === this.listing ? known : "unknown");
      const token =
        typeof known !== "string" && known.kind === "table" && known.definition === UNREAD && tokenIn(known.comment);
      if (token && !this.definitions.has(token)) this.unread.add(token);
    }
  }
}

/** The catalog as one transaction sees the tables that it writes. */
export class CatalogChanges {
  /** By catalog key. */
  readonly known = new Map<string, Known>();
  readonly lookup: Lookup;
  /** The cache's, when the transaction began. */
  listing: Listing | undefined;

  constructor(
    private readonly cache: CatalogCache,
    session: Session,
  ) {
    this.lookup = lookupOf(cache.catalog, session, (table) =>
      this.listing && this.listing === cache.listing
        ? (this.known.get(cache.catalog.key(table)) ?? this.listing.get(table))
        : "unknown",
    );
  }

  /** Call it before BEGIN. Once the cache has another listing, that may be newer than the transaction's snapshot. */
  begin(): void {
    this.listing = this.cache.listing;
  }

  /** Runs the statements of a write. */
  async write(write: Write, run: () => Promise<void>): Promise<void> {
    for (const table of redefinedBy(write)) this.set(table, "unknown");
    await run();
    const table = { ...write.table, catalog: this.cache.catalog.name };
    if (write.kind === "drop") this.set(write.table, "absent");
    if (write.kind === "view") this.set(write.table, { table, kind: "view", comment: "", definition: UNREAD });
    if (write.kind === "replace-table")
      this.set(write.table, { table, kind: "table", comment: "", definition: UNREAD });
  }

  sealed(entry: Entry): void {
    this.set(entry.table, entry);
  }

  private set(table: TableName, known: Known): void {
    const { catalog } = this.cache;
    if (!catalog.isAttached(table)) this.known.set(catalog.key(table), known);
  }
}

function redefinedBy(write: Write): readonly TableName[] {
  switch (write.kind) {
    case "swap":
      return [write.table, write.from];
    case "view":
    case "replace-table":
    case "alter":
    case "drop":
      return [write.table];
    case "replace-windows":
    case "replace-between":
    case "replace-keys":
    case "replace-rows":
    case "append":
      return [];
  }
}
