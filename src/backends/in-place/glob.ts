/** Parquet, CSV and JSON files: their columns, and which of them changed. */
import { present } from "../../core/diagnostic.js";
import type { Fingerprints } from "../../core/fingerprint.js";
import { isInS3 } from "../../core/location.js";
import type { FileSet } from "../../core/relation.js";
import { printFiles } from "../../dialects/duckdb/files.js";
import { fingerprintSql } from "../embedded/fingerprint.js";
import type { Session } from "../embedded/session.js";
import { fetchFiles, filesOf, listingOf, onDisk, withFetched } from "../files/globs.js";
import type { ListedFile } from "../files/listing.js";
import type { Remote } from "../remote/remote.js";
import type { Origin } from "./origin.js";

export function globOrigin(remote: Remote, files: FileSet): Origin {
  const { path } = files;
  const isRemote = isInS3(path);
  /** Local files are not listed again: they are those that the caller saw. */
  const named = async (ids: readonly string[]): Promise<readonly ListedFile[]> =>
    isRemote ? filesOf(remote, path, ids) : ids.map((id) => ({ id, stamp: "", size: 0 }));

  async function fetched(session: Session, listed: readonly ListedFile[]): Promise<FileSet> {
    session.onReturn(await fetchFiles(remote, files, listed));
    return onDisk(remote, files, listed);
  }

  return {
    /** The declared columns. Without any, those that the listed files have, or else the last file of the glob. */
    async describe(session) {
      if (files.columns?.length) return { kind: "table", columns: files.columns };
      const listing = files.listed ? undefined : await listingOf(remote, path);
      if (isRemote && listing?.unreachable) throw listing.unreachable;
      const listed = listing?.files.slice(-1) ?? (await named(files.listed ?? []));
      if (listed.length === 0) return undefined;
      return { kind: "table", columns: await session.columns(`FROM ${printFiles(await fetched(session, listed))}`) };
    },

    pieces: () => filesOf(remote, path),

    async fingerprintPieces(session, { ids, columns, clock }) {
      const found = new Map<string, Fingerprints>();
      const singly = (await named(ids)).map((file) => [file]);
      await withFetched(remote, files, singly, async (batches) => {
        const [listed, local] = [batches.flat(), onDisk(remote, files, batches.flat())];
        const idOf = new Map(local.listed.map((copy, at) => [copy, present(listed[at]).id]));
        const sql = `FROM ${printFiles({ ...local, columns }, { withFile: true })}`;
        for (const [copy, hashed] of await fingerprintSql(session, sql, columns, { clock, byPiece: true }))
          found.set(idOf.get(copy) ?? copy, hashed);
      });
      return found;
    },

    sql: isRemote
      ? async (session, { columns }) =>
          printFiles({ ...(await fetched(session, await filesOf(remote, path, files.listed))), columns })
      : undefined,
  };
}
