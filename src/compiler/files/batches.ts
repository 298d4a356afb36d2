/**
 * Files are surveyed a few at a time, since DuckDB keeps a descriptor and 32 MB for each until it has typed them all.
 * Where a batch ends depends on its last file alone, so a file that comes or goes leaves the other batches as they are.
 */
import type { ListedFile } from "../../backends/files/listing.js";
import { digest } from "../../core/fingerprint.js";

const MOST_FILES = 32;
/** A file of this size is not worth reading again for the sake of its successor. */
const LARGE_BYTES = 2 ** 18;

const endsBatch = ({ id, size }: ListedFile): boolean => size >= LARGE_BYTES || BigInt(`0x${digest(id)}`) % 128n === 0n;

export function batchesOf(files: readonly ListedFile[]): ListedFile[][] {
  const batches: ListedFile[][] = [];
  let batch: ListedFile[] = [];
  for (const file of files) {
    if (batch.length === 0) batches.push(batch);
    batch.push(file);
    if (batch.length === MOST_FILES || endsBatch(file)) batch = [];
  }
  return batches;
}
