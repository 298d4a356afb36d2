/** What the database holds, from one listing and the commits that followed it. */
import { lazy } from "../../core/lazy.js";
import type { TableName } from "../../core/relation.js";
import { sameName } from "../../core/types.js";
import type { Session, Sessions } from "../embedded/session.js";
import type { Catalog, Entry } from "./catalog.js";

/** Of "unknown" only DuckDB can tell. */
export type Known = Entry | "absent" | "unknown";

export class Listing {
  /** By catalog key. */
  readonly committed = new Map<string, Known>();
  private readonly tables = this.ask((session) => this.catalog.all(session, "tables"));
  private readonly views = this.ask((session) => this.catalog.all(session, "views"));
  private readonly databases = this.ask((session) => this.catalog.databases(session));

  /** `sessions` are in no transaction, so they see every commit and nothing else. */
  constructor(
    private readonly catalog: Catalog,
    private readonly sessions: Sessions,
  ) {}

  async get(table: TableName): Promise<Known> {
    // Others may write an attached database at any time.
    if (this.catalog.isAttached(table)) return "unknown";
    const key = this.catalog.key(table);
    const known = this.committed.get(key) ?? (await this.tables()).get(key) ?? (await this.views()).get(key);
    if (known && known !== "absent") return known;
    const isDatabase = (name: string): boolean => name !== this.catalog.name && sameName(name, table.schema);
    return (await this.databases()).some(isDatabase) ? "unknown" : "absent";
  }

  private ask<T>(question: (session: Session) => Promise<T>): () => Promise<T> {
    return lazy(() => this.sessions.use(question));
  }
}
