/** A folder of schemas, each a folder of tables and views. */
import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { readdir, rename, rm, rmdir } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { failure } from "../../core/diagnostic.js";
import { type TableName, tableLabel, tableName } from "../../core/relation.js";
import type { TableInfo } from "../../core/result.js";
import { sameName } from "../../core/types.js";
import { visibleColumns } from "../delta-files/columns.js";
import { checkFolder, isTable, logFolder, Snapshots } from "../delta-files/log.js";
import { filePrefix } from "../delta-files/paths.js";
import type { Snapshot } from "../delta-files/protocol.js";
import { filesUnder, isFolder, readDocument, subfolders, writeDocument } from "./disk.js";
import type { View } from "./views.js";

/** What has a name. While one replaces the other a folder may hold both, and then the view counts. */
export type Entry =
  { readonly kind: "table"; readonly table: Snapshot } | { readonly kind: "view"; readonly view: View };

export type Lookup = (name: TableName) => Promise<Entry | undefined>;

export const infoOf = (entry: Entry): TableInfo => ({
  kind: entry.kind,
  columns: entry.kind === "view" ? entry.view.columns : visibleColumns(entry.table.metadata),
});

export const missingTable = (name: TableName) =>
  failure({
    code: "missing-table",
    message: `The lake has no table ${tableLabel(name)}.`,
    help: "Build or load that table first, or correct its name.",
  });

const viewFile = (folder: string): string => join(folder, "_ingot_view.json");
export const viewIn = (folder: string): View | undefined => readDocument<View>(viewFile(folder));
const holdsEntry = (folder: string): boolean => existsSync(viewFile(folder)) || isTable(folder);

/** Names match whatever their case, on any file system. None can lead out of its folder, or hide in it. */
function child(parent: string, name: string): string {
  if (/^$|^\.|[/\\\p{Cc}]/u.test(name)) {
    throw failure({
      code: "bad-name",
      message: `${JSON.stringify(name)} cannot name a folder of the lake.`,
      help: "Choose a name that has no slash and does not start with a dot.",
    });
  }
  checkFolder(name);
  if (existsSync(join(parent, name))) return join(parent, name);
  return join(parent, subfolders(parent).find((each) => sameName(each, name)) ?? name.toLowerCase());
}

/** It vanishes at once, so that a crash leaves no half of a table. */
async function discard(path: string): Promise<void> {
  if (!existsSync(path)) return;
  const hidden = join(dirname(path), `.${randomUUID()}.dropped`);
  await rename(path, hidden);
  await rm(hidden, { recursive: true });
}

export class Lake {
  readonly snapshots = new Snapshots();

  constructor(readonly root: string) {}

  folderOf(name: TableName): string {
    if (name.catalog === undefined) return child(child(this.root, name.schema), name.name);
    throw failure({
      code: "missing-table",
      message: `A delta target has no catalogs, so it has no table ${tableLabel(name)}.`,
      help: "Name the table as schema.table.",
    });
  }

  readonly find: Lookup = async (name) => {
    const folder = this.folderOf(name);
    const view = viewIn(folder);
    if (view) return { kind: "view", view };
    const table = await this.snapshots.current(folder);
    return table && { kind: "table", table };
  };

  tables(schema: string): TableName[] {
    const folder = child(this.root, schema);
    return subfolders(folder)
      .filter((name) => holdsEntry(join(folder, name)))
      .map((name) => tableName(schema, name));
  }

  schemas(): string[] {
    return subfolders(this.root).filter((schema) => this.tables(schema).length > 0);
  }

  /** A file in the folder that is neither a table's nor left by a write of ours that was cut short. */
  strayFile(folder: string): string | undefined {
    const isLeftOver = (path: string): boolean =>
      basename(path).startsWith(filePrefix) || /[/\\](\.|_delta_log)/.test(path.slice(folder.length));
    if (existsSync(folder) && !isFolder(folder)) return folder;
    return holdsEntry(folder) ? undefined : filesUnder(folder).find((path) => !isLeftOver(path));
  }

  /** Dropping or vacuuming a table deletes what is in its folder, so none is made among other people's files. */
  checkVacant(folder: string): void {
    const foreign = this.strayFile(folder);
    if (foreign === undefined) return;
    throw failure({
      code: "folder-in-use",
      message: `${folder} is not a Delta table, but it holds files, such as ${basename(foreign)}.`,
      help: "Move them away, or give the model another name or schema.",
    });
  }

  async putView(folder: string, view: View): Promise<void> {
    await writeDocument(viewFile(folder), view);
    if (!existsSync(logFolder(folder))) return;
    await discard(logFolder(folder));
    for (const name of await readdir(folder))
      if (join(folder, name) !== viewFile(folder)) await rm(join(folder, name), { recursive: true });
  }

  async removeView(folder: string): Promise<void> {
    await rm(viewFile(folder), { force: true });
  }

  async drop(folder: string): Promise<void> {
    if (holdsEntry(folder)) await discard(folder);
  }

  /** Files that belong to no table stay, and with them the folder. */
  async dropSchema(schema: string): Promise<void> {
    for (const name of this.tables(schema)) await this.drop(this.folderOf(name));
    await rmdir(child(this.root, schema)).catch(() => undefined);
  }
}
