import { randomUUID } from "node:crypto";
import { statSync } from "node:fs";
import { mkdir, open, rename, rm } from "node:fs/promises";
import { basename, dirname, extname, join, resolve } from "node:path";
import { wholeFile } from "../../core/diagnostic.js";
import { type ExportFormat, eachPage, exportRows, type Sink } from "../../engine/commands/query/export.js";
import { checkOutput, keepFromSeeds } from "../../engine/commands/query/output.js";
import type { Command, Context } from "../command.js";
import { badArguments } from "../flags.js";

const fileFormats: readonly ExportFormat[] = ["json", "csv", "arrow", "parquet"];

function formatOf({ flags, terminal }: Context<"query">): ExportFormat | "table" {
  const { format, output, json } = flags;
  if (output !== undefined) {
    return format ?? fileFormats.find((each) => extname(output).toLowerCase() === `.${each}`) ?? "table";
  }
  if (json && (format ?? "json") !== "json") {
    throw badArguments(`--json and --format ${format} both want stdout.`, "Drop one of them, or add --output FILE.");
  }
  if (terminal && (format === "arrow" || format === "parquet")) {
    throw badArguments(`The ${format} format is binary, and stdout is a terminal.`, "Add --output FILE, or a pipe.");
  }
  return json ? "json" : (format ?? "table");
}

/** A failure leaves a file that was already there as it was. A pipe or a device is written in place. */
export async function writeFile(path: string, write: (sink: Sink) => Promise<void>): Promise<void> {
  const inPlace = statSync(path, { throwIfNoEntry: false })?.isFile() === false;
  const draft = inPlace ? path : join(dirname(path), `.${basename(path)}.${randomUUID()}`);
  await mkdir(dirname(path), { recursive: true });
  const file = await open(draft, "w");
  try {
    await write((chunk) => file.writeFile(chunk)).finally(() => file.close());
    if (!inPlace) await rename(draft, path);
  } finally {
    if (!inPlace) await rm(draft, { force: true });
  }
}

export const command: Command<"query"> = async (context) => {
  const { args, flags } = context;
  const format = formatOf(context);
  const ws = await context.open("read");
  const query = await ws.resolve(wholeFile("<query>", args.sql));
  const write = (sink: Sink): Promise<void> =>
    format === "table"
      ? eachPage(ws, query, async (page) => sink(`${(await import("../render/table.js")).renderRows(page)}\n`))
      : exportRows(ws, query, { format, sink, whole: flags.json && flags.output === undefined });

  if (flags.output === undefined) {
    await write(context.write);
    return {};
  }
  const output = resolve(context.cwd, flags.output);
  checkOutput(ws.project, output, flags.output);
  await writeFile(output, write);
  keepFromSeeds(ws.project, output);
  return { json: { output, format } };
};
