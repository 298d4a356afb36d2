/** Where Delta tables and a lake's documents are kept: a disk, or a bucket. Paths are locations. */
import { join } from "node:path";
import { isInS3 } from "../../core/location.js";
import type { Session } from "../embedded/session.js";

/** A file that a table's log names. It never changes. */
export interface TableFile {
  readonly path: string;
  readonly size?: number | undefined;
  /** Tells it from a file that another table had under the same name. */
  readonly stamp: string;
}

export interface Storage {
  /** Whether the folder has a file or a folder of this very name. */
  has(folder: string, name: string): Promise<boolean>;
  /** The names of the files and folders in it. */
  namesIn(folder: string): Promise<string[]>;
  /** Sorted, without the hidden ones. */
  subfolders(folder: string): Promise<string[]>;
  /** At any depth. A file gives itself. */
  filesUnder(path: string): Promise<string[]>;
  /** Changes whenever the file does. Undefined if it is not there. */
  stampOf(path: string): Promise<string | undefined>;
  /** Undefined if there is no such file. */
  read(path: string): Promise<string | undefined>;
  /** A reader sees the old text or the new one, whole. */
  write(path: string, text: string): Promise<void>;
  remove(paths: readonly string[]): Promise<void>;
  /** Removes a folder so that a crash leaves no half of a table, but for the one file that is to stay. */
  discard(folder: string, except?: string): Promise<void>;
  /** The folder itself goes too if nothing is left in it. With `shallow`, no other does. */
  removeEmptyFolders(folder: string, options?: { readonly shallow: boolean }): Promise<void>;

  /** JSON from delta-rs: the protocol, metadata and files of a version, or of the newest. */
  snapshot(folder: string, version: number | undefined): Promise<string>;
  /** One commit, an action a line. Undefined if the log does not hold it. */
  entry(folder: string, version: number): Promise<string | undefined>;
  /** Writes exactly this version. False if another writer has it. */
  commit(folder: string, version: number, actions: string): Promise<boolean>;
  checkpoint(folder: string, version: number): Promise<void>;
  /** Local paths, in the same order, which hold while the session is on loan. */
  onDisk(session: Session, folder: string, files: readonly TableFile[]): Promise<string[]>;
  /** Runs of files that may each be on disk at one time. */
  inGroups<File extends { readonly size: number }>(files: readonly File[]): readonly (readonly File[])[];
  /** `write` puts new files in a local folder, and names each by its path below that. They end up in the table's. */
  addFiles<File extends TableFile>(
    folder: string,
    write: (local: string) => Promise<readonly File[]>,
  ): Promise<readonly File[]>;
  /** Says which files the table has by now, so that no copy of another is kept. */
  retain(folder: string, files: () => readonly TableFile[]): void;
}

/** `join` would spoil a URL. */
export const under = (folder: string, ...names: readonly string[]): string =>
  isInS3(folder) ? [folder, ...names].join("/") : join(folder, ...names);

export const logFolder = (folder: string): string => under(folder, "_delta_log");

export const entryPath = (folder: string, version: number): string =>
  under(logFolder(folder), `${String(version).padStart(20, "0")}.json`);
