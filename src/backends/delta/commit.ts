/** Adding a version to a table's log. */
import { failure, type IngotError } from "../../core/diagnostic.js";
import type { Action, DataFile, Snapshot } from "../delta-files/protocol.js";

export const conflict = (folder: string): IngotError =>
  failure({
    code: "write-conflict",
    message: `Another writer changed the Delta table at ${folder} while ingot was working on it.`,
    help: "This write was discarded and the other stands. Run again.",
  });

function actionsBetween(before: Snapshot | undefined, after: Snapshot): Action[] {
  const [had, has] = [new Set(before?.files), new Set(after.files)];
  const removal = ({ path, size, partitionValues, deletionVector }: DataFile): Action => ({
    remove: {
      path,
      size,
      partitionValues,
      deletionVector,
      extendedFileMetadata: true,
      deletionTimestamp: Date.now(),
      dataChange: true,
    },
  });
  return [
    ...(after.protocol === before?.protocol ? [] : [{ protocol: after.protocol }]),
    ...(after.metadata === before?.metadata ? [] : [{ metaData: after.metadata }]),
    ...[...had].filter((file) => !has.has(file)).map(removal),
    ...[...has].filter((file) => !had.has(file)).map((file) => ({ add: { ...file, dataChange: true } })),
  ];
}

/** Commits `after` as exactly its version, the one that follows `before`. False if another writer was first. */
export function commit(before: Snapshot | undefined, after: Snapshot, txnId: string): Promise<boolean> {
  const changes = actionsBetween(before, after);
  const commitInfo = {
    timestamp: Date.now(),
    operation: before ? "WRITE" : "CREATE TABLE AS SELECT",
    operationParameters: before ? { mode: changes.some(({ remove }) => remove) ? "Overwrite" : "Append" } : {},
    readVersion: before?.version,
    isBlindAppend: false,
    engineInfo: "ingot",
    txnId,
  };
  const lines = [{ commitInfo }, ...changes].map((action) => `${JSON.stringify(action)}\n`);
  return after.storage.commit(after.folder, after.version, lines.join(""));
}

/** A checkpoint only speeds up readers, so a commit does not fail for want of one. */
export async function checkpointIfDue({ folder, storage, version, metadata }: Snapshot): Promise<void> {
  const interval = Number(metadata.configuration["delta.checkpointInterval"] ?? 10);
  if (version > 0 && version % interval === 0) await storage.checkpoint(folder, version).catch(() => undefined);
}
