/** Where the files that a log names are. */
import { isAbsolute, posix } from "node:path";
import { unescape as decodePath } from "node:querystring";
import { usageError } from "../../core/diagnostic.js";
import { isInS3, withS3Scheme } from "../../core/location.js";
import { quoteText } from "../../core/quote.js";
import { literalGlob } from "../../core/relation.js";
import type { Session } from "../embedded/session.js";
import { type TableFile, under } from "../storage/storage.js";
import type { DataFile, DeletionVector, Snapshot } from "./protocol.js";

/** How the name of every data file that ingot writes starts. */
export const filePrefix = "ingot-";

/** A shallow clone names the files of another table by their URLs, which must be in the same kind of storage. */
export function locationOf(folder: string, { path }: { readonly path: string }): string {
  const written = decodePath(withS3Scheme(path.replace(/^file:(\/\/(localhost(?=\/))?)?/, "")));
  const [, scheme] = /^([a-z][a-z0-9+.-]+):\/\//i.exec(written) ?? [];
  if (scheme === undefined && !isAbsolute(written)) return under(folder, written);
  if (isInS3(folder) ? isInS3(written) : scheme === undefined) return written;
  throw usageError({
    code: "unsupported-location",
    message: `The Delta table at ${folder} has a file ${scheme ? `at a ${scheme}:// URL` : "on a local disk"}.`,
    help: "Make a deep clone of the table, or use a spark target.",
  });
}

const z85 = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#";

/** In Z85, five characters are four bytes. */
function uuidFrom(encoded: string): string {
  const words = (encoded.match(/.{5}/g) ?? []).map((group) =>
    [...group].reduce((word, char) => word * 85 + z85.indexOf(char), 0),
  );
  const hex = words.map((word) => word.toString(16).padStart(8, "0")).join("");
  return hex.replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}

/** The path of a deletion vector's file, spelled as a data file's is. An inline vector has none. */
export function vectorPath({ storageType, pathOrInlineDv: text }: DeletionVector): string | undefined {
  if (storageType === "p") return text;
  if (storageType !== "u") return undefined;
  return posix.join(encodeURI(text.slice(0, -20)), `deletion_vector_${uuidFrom(text.slice(-20))}.bin`);
}

export const storedFile = (folder: string, file: DataFile): TableFile => ({
  path: locationOf(folder, file),
  size: file.size,
  stamp: String(file.modificationTime),
});

/** One file may hold the vectors of many data files. */
export function storedVector(folder: string, vector: DeletionVector | undefined): TableFile | undefined {
  const path = vector && vectorPath(vector);
  return path === undefined ? undefined : { path: locationOf(folder, { path }), stamp: "" };
}

/** Where DuckDB can read the snapshot's files, while the session is on loan. */
export const pathsOnDisk = (session: Session, { folder, storage, files }: Snapshot): Promise<string[]> =>
  storage.onDisk(
    session,
    folder,
    files.map((file) => storedFile(folder, file)),
  );

/** A list in DuckDB's SQL, which takes every path as a glob. */
export const pathList = (paths: readonly string[]): string =>
  `[${paths.map((path) => quoteText(literalGlob(path))).join(", ")}]`;
