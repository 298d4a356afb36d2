/** A folder of schemas, each a folder of tables and views. */
import { basename } from "node:path";
import { failure } from "../../core/diagnostic.js";
import { type TableName, tableLabel, tableName } from "../../core/relation.js";
import type { TableInfo } from "../../core/result.js";
import { sameName } from "../../core/types.js";
import { visibleColumns } from "../delta-files/columns.js";
import { checkFolder, isTable, type Snapshots } from "../delta-files/log.js";
import { filePrefix } from "../delta-files/paths.js";
import type { Snapshot } from "../delta-files/protocol.js";
import { severalAtOnce } from "../remote/several.js";
import { type Storage, under } from "../storage/storage.js";
import { readDocument, writeDocument } from "./documents.js";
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

export const VIEW_FILE = "_ingot_view.json";

const viewFile = (folder: string): string => under(folder, VIEW_FILE);

/** None can lead out of its folder, or hide in it. */
function checkName(name: string): void {
  if (/^$|^\.|[/\\\p{Cc}]/u.test(name)) {
    throw failure({
      code: "bad-name",
      message: `${JSON.stringify(name)} cannot name a folder of the lake.`,
      help: "Choose a name that has no slash and does not start with a dot.",
    });
  }
  checkFolder(name);
}

export class Lake {
  readonly storage: Storage;

  constructor(
    readonly root: string,
    readonly snapshots: Snapshots,
  ) {
    this.storage = snapshots.storageAt(root);
  }

  async folderOf(name: TableName): Promise<string> {
    if (name.catalog === undefined) return this.child(await this.child(this.root, name.schema), name.name);
    throw failure({
      code: "missing-table",
      message: `A delta target has no catalogs, so it has no table ${tableLabel(name)}.`,
      help: "Name the table as schema.table.",
    });
  }

  readonly find: Lookup = async (name) => {
    const folder = await this.folderOf(name);
    const view = await this.viewIn(folder);
    if (view) return { kind: "view", view };
    const table = await this.snapshots.current(folder);
    return table && { kind: "table", table };
  };

  viewIn(folder: string): Promise<View | undefined> {
    return readDocument<View>(this.storage, viewFile(folder));
  }

  async tables(schema: string): Promise<TableName[]> {
    const folder = await this.child(this.root, schema);
    const names = await this.storage.subfolders(folder);
    const held = await severalAtOnce(names, (name) => this.holdsEntry(under(folder, name)));
    return names.filter((_, at) => held[at]).map((name) => tableName(schema, name));
  }

  /** Of every schema. */
  async allTables(): Promise<TableName[]> {
    return (await severalAtOnce(await this.storage.subfolders(this.root), (schema) => this.tables(schema))).flat();
  }

  /** A file in the folder that is neither a table's nor left by a write of ours that was cut short. */
  async strayFile(folder: string): Promise<string | undefined> {
    const isLeftOver = (path: string): boolean =>
      path !== folder &&
      (basename(path).startsWith(filePrefix) || /[/\\](\.|_delta_log)/.test(path.slice(folder.length)));
    if (await this.holdsEntry(folder)) return undefined;
    return (await this.storage.filesUnder(folder)).find((path) => !isLeftOver(path));
  }

  /** Dropping or vacuuming a table deletes what is in its folder, so none is made among other people's files. */
  async checkVacant(folder: string): Promise<void> {
    const foreign = await this.strayFile(folder);
    if (foreign === undefined) return;
    throw failure({
      code: "folder-in-use",
      message: `${folder} is not a Delta table, but it holds files, such as ${basename(foreign)}.`,
      help: "Move them away, or give the model another name or schema.",
    });
  }

  async putView(folder: string, view: View): Promise<void> {
    await writeDocument(this.storage, viewFile(folder), view);
    if (await this.storage.has(folder, "_delta_log")) await this.storage.discard(folder, viewFile(folder));
  }

  removeView(folder: string): Promise<void> {
    return this.storage.remove([viewFile(folder)]);
  }

  /** A drop that was cut short has left data files of ours and no log. */
  async drop(folder: string): Promise<void> {
    if (await this.holdsEntry(folder)) return this.storage.discard(folder);
    const left = await this.storage.filesUnder(folder);
    if (left.every((path) => basename(path).startsWith(filePrefix) && path.endsWith(".parquet")))
      await this.storage.remove(left);
  }

  /** Files that belong to no table stay, and with them the folder. */
  async dropSchema(schema: string): Promise<void> {
    const folder = await this.child(this.root, schema);
    for (const name of await this.storage.subfolders(folder)) await this.drop(under(folder, name));
    await this.storage.removeEmptyFolders(folder, { shallow: true });
  }

  private async holdsEntry(folder: string): Promise<boolean> {
    return (await isTable(this.storage, folder)) || (await this.storage.read(viewFile(folder))) !== undefined;
  }

  /** Names match whatever their case, in any storage. */
  private async child(parent: string, name: string): Promise<string> {
    checkName(name);
    if (await this.storage.has(parent, name)) return under(parent, name);
    const found = (await this.storage.subfolders(parent)).find((each) => sameName(each, name));
    return under(parent, found ?? name.toLowerCase());
  }
}
