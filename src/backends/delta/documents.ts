/** The JSON files that a lake has besides its logs: records and views. */
import { failure } from "../../core/diagnostic.js";
import type { Storage } from "../storage/storage.js";

const format = 1;

/** Undefined if there is no such file. */
export async function readDocument<T>(storage: Storage, path: string): Promise<T | undefined> {
  const text = await storage.read(path);
  if (text === undefined) return undefined;
  let document: T & { readonly format: number };
  try {
    document = JSON.parse(text);
  } catch (error) {
    throw failure({
      code: "damaged-state",
      message: `${path} cannot be read: ${(error as Error).message}`,
      help: "Restore the file, or delete it and run again to rebuild what it described.",
    });
  }
  if (document.format <= format) return document;
  throw failure({
    code: "newer-state",
    message: `${path} was written by a newer ingot (state format ${document.format}; this one reads ${format}).`,
    help: "Upgrade ingot.",
  });
}

export const writeDocument = (storage: Storage, path: string, document: object): Promise<void> =>
  storage.write(path, JSON.stringify({ ...document, format }));
