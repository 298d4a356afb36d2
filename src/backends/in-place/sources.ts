/** All that an embedded target reads from outside itself: globs, Delta folders and the tables of connections. */
import type { Fingerprints } from "../../core/fingerprint.js";
import type { Query } from "../../core/ir/nodes.js";
import type { Write } from "../../core/plan/write.js";
import type { Relation, TableName } from "../../core/relation.js";
import type { TableInfo } from "../../core/result.js";
import type { OpenOptions, Piece, PieceChoice } from "../backend.js";
import { Snapshots } from "../delta-files/log.js";
import { expandScans } from "../delta-files/source.js";
import type { Session, Sessions } from "../embedded/session.js";
import { storagesOf } from "../storage/choose.js";
import { deltaOrigin } from "./delta-folder.js";
import { duckDbFiles } from "./duckdb-file.js";
import { globOrigin } from "./glob.js";
import type { Origin } from "./origin.js";

export type Outside = Exclude<Relation, TableName>;

export class InPlace {
  private readonly duckDbFile: ReturnType<typeof duckDbFiles>;

  constructor(
    private readonly sessions: Sessions,
    private readonly options: OpenOptions,
    /** Its pins hold the version of each Delta table whose pieces were listed. */
    readonly snapshots = new Snapshots(storagesOf(options.remote)),
  ) {
    this.duckDbFile = duckDbFiles(sessions, options);
  }

  async describe(session: Session, relation: Outside): Promise<TableInfo | undefined> {
    if (relation.kind === "external") return { kind: "table", columns: await session.columns(`FROM ${relation.sql}`) };
    return (await this.originOf(relation))?.describe(session);
  }

  /** Undefined for a relation that is not read in place. */
  async pieces(relation: Relation): Promise<readonly Piece[] | undefined> {
    const origin = await this.originOf(relation);
    return origin && this.sessions.use((session) => origin.pieces(session));
  }

  async fingerprintPieces(relation: Relation, choice: PieceChoice): Promise<ReadonlyMap<string, Fingerprints>> {
    const origin = choice.ids.length > 0 ? await this.originOf(relation) : undefined;
    return origin ? this.sessions.use((session) => origin.fingerprintPieces(session, choice)) : new Map();
  }

  /** The query as DuckDB can run it. Each Delta folder is spelled out as the files of one version. */
  expand(session: Session, query: Query): Promise<Query> {
    const folders = new Map<string, Origin>();
    return expandScans(query, async (scan) => (await this.originOf(scan.relation, folders))?.sql?.(session, scan));
  }

  /** A view that is made from the result holds the version that its sources had at that moment. */
  async expandWrite(session: Session, write: Write): Promise<Write> {
    return {
      ...write,
      ...("query" in write && { query: await this.expand(session, write.query) }),
      ...("keys" in write && { keys: await this.expand(session, write.keys) }),
    };
  }

  private async originOf(relation: Relation, folders = new Map<string, Origin>()): Promise<Origin | undefined> {
    const { remote } = this.options;
    if (relation.kind === "foreign") {
      if (relation.system === "duckdb") return this.duckDbFile(relation);
      return (await import("../postgres/origin.js")).postgresOrigin(remote, this.sessions, relation);
    }
    if (relation.kind !== "files") return undefined;
    if (relation.format !== "delta") return globOrigin(remote, relation);
    const origin = folders.get(relation.path) ?? deltaOrigin(this.snapshots, relation);
    folders.set(relation.path, origin);
    return origin;
  }
}
