/** A Delta table that a source names by its path. */
import { failure } from "../../core/diagnostic.js";
import { lazy } from "../../core/lazy.js";
import { isInS3 } from "../../core/location.js";
import type { FileSet } from "../../core/relation.js";
import { findNamed } from "../../core/types.js";
import { visibleColumns } from "../delta-files/columns.js";
import { checkFolder, type Snapshots } from "../delta-files/log.js";
import type { Snapshot } from "../delta-files/protocol.js";
import { scanSql } from "../delta-files/scan.js";
import { fingerprintPiecesOf, piecesOf } from "../delta-files/source.js";
import type { Origin } from "./origin.js";

export function deltaOrigin(snapshots: Snapshots, { path, columns: declared = [] }: FileSet): Origin {
  // A log in S3 is read from copies, which have paths of their own.
  if (!isInS3(path)) checkFolder(path);

  /** A missing table is an error, never an empty one: an unmounted disk must not clear the models that read it. */
  const open = lazy(async (): Promise<Snapshot> => {
    const snapshot = await snapshots.current(path);
    if (snapshot) return snapshot;
    throw failure({
      code: "missing-table",
      message: `There is no Delta table at ${path}.`,
      help: "Give the path of the folder that holds _delta_log. For plain files, give a pattern such as **/*.parquet.",
    });
  });

  return {
    /** Every column of the table, with its declared type if it has one. */
    async describe() {
      if (!(await snapshots.current(path)) && (await snapshots.storageAt(path).namesIn(path)).length === 0)
        return undefined;
      const columns = visibleColumns((await open()).metadata);
      const absent = declared.filter(({ name }) => !findNamed(columns, name));
      if (absent.length > 0) {
        throw failure({
          code: "missing-column",
          message: `The Delta table at ${path} lacks the declared column ${absent.map(({ name }) => name).join(", ")}.`,
          help: `Correct the source's columns. The table has: ${columns.map(({ name }) => name).join(", ")}.`,
        });
      }
      return {
        kind: "table",
        columns: columns.map(({ name, type }) => ({ name, type: findNamed(declared, name)?.type ?? type })),
      };
    },
    pieces: async () => piecesOf(snapshots.pin(await open())),
    fingerprintPieces: async (session, choice) => fingerprintPiecesOf(session, await open(), choice),
    sql: async (session, scan) => scanSql(session, await open(), scan),
  };
}
