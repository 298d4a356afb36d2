/** Where the files that a log names are on disk. */
import { isAbsolute, join } from "node:path";
import { unescape as decodePath } from "node:querystring";
import { quoteText } from "../../core/quote.js";
import { literalGlob } from "../../core/relation.js";
import { checkLocal } from "./log.js";
import type { DeletionVector, Snapshot } from "./protocol.js";

/** How the name of every data file that ingot writes starts. */
export const filePrefix = "ingot-";

/** A shallow clone names the files of another table by their URLs. */
export function pathOnDisk(folder: string, { path }: { readonly path: string }): string {
  const local = path.replace(/^file:(\/\/(localhost(?=\/))?)?/, "");
  checkLocal(local);
  const decoded = decodePath(local);
  return isAbsolute(decoded) ? decoded : join(folder, decoded);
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
  return join(encodeURI(text.slice(0, -20)), `deletion_vector_${uuidFrom(text.slice(-20))}.bin`);
}

/** A list in DuckDB's SQL, which takes every path as a glob. */
export const pathList = ({ folder, files }: Pick<Snapshot, "folder" | "files">): string =>
  `[${files.map((file) => quoteText(literalGlob(pathOnDisk(folder, file)))).join(", ")}]`;
