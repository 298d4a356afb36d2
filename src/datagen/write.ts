/** Runs the plans in DuckDB. Nothing is replaced until every file of every dataset is whole. */
import { mkdir, mkdtemp, rm } from "node:fs/promises";
import { availableParallelism, tmpdir } from "node:os";
import { join, resolve } from "node:path";
import type { DuckDBInstance } from "@duckdb/node-api";
import PQueue from "p-queue";
import { Session } from "../backends/embedded/session.js";
import { failure, hasCode, present } from "../core/diagnostic.js";
import { quoteText } from "../core/quote.js";
import { connect, openInstance } from "../dialects/duckdb/connect.js";
import { mistake } from "./config.js";
import { checkReplaceable, replaceFiles } from "./folder.js";
import { type DatasetPlan, filesOf } from "./plan.js";

export interface WriteOptions {
  /** Each dataset's `output` starts here. */
  readonly root: string;
  /** Absolute paths of files, or of outputs, that may be replaced whoever wrote them. */
  readonly adopt?: readonly string[] | undefined;
  readonly threads?: number | undefined;
  readonly signal?: AbortSignal | undefined;
  /** Called with 0 as a dataset is started, then after each of its files. */
  onProgress?(plan: DatasetPlan, filesDone: number): void;
}

/** Runs `work` on a connection of its own, whose temporary tables go with it. */
async function onConnection(
  instance: DuckDBInstance,
  plan: DatasetPlan,
  signal: AbortSignal | undefined,
  work: (run: (sql: string) => Promise<void>) => Promise<void>,
): Promise<void> {
  const session = new Session(await connect(instance), signal);
  try {
    await work((sql) => session.run(sql));
  } catch (error) {
    if (!hasCode(error, "query-failed")) throw error;
    throw failure({
      code: "datagen-failed",
      message: `${plan.name} could not be generated: ${error.message}`,
      help: "Check that each base is a time, each offset a number, and that a pool's field has one type.",
      span: plan.place.at("name").span,
    });
  } finally {
    await session.close();
  }
}

/** Gives the staged file of each path. */
async function stage(
  instance: DuckDBInstance,
  plan: DatasetPlan,
  staging: string,
  { threads = availableParallelism(), signal, onProgress }: WriteOptions,
): Promise<Map<string, string>> {
  onProgress?.(plan, 0);
  for (const statement of plan.setup) await onConnection(instance, plan, signal, (run) => run(statement));
  const queue = new PQueue({ concurrency: threads });
  const staged = new Map(filesOf(plan).map(({ path }, index) => [path, join(staging, `${index}.part`)]));
  let done = 0;
  const writes = plan.batches.map(
    ({ create, files }) =>
      () =>
        onConnection(instance, plan, signal, async (run) => {
          await run(create);
          for (const { path, query } of files) {
            await run(`COPY (${query}) TO ${quoteText(present(staged.get(path)))} (FORMAT parquet)`);
            onProgress?.(plan, ++done);
          }
        }),
  );
  try {
    await queue.addAll(writes);
  } finally {
    queue.clear();
    await queue.onIdle();
  }
  return staged;
}

export async function writeDatasets(plans: readonly DatasetPlan[], options: WriteOptions): Promise<void> {
  const folders = new Map<string, DatasetPlan>();
  for (const plan of plans) {
    const folder = resolve(options.root, plan.output);
    const other = folders.get(folder);
    if (other)
      throw mistake(plan.place.at("output"), `${other.name} has the same output.`, "Give each its own folder.");
    folders.set(folder, plan);
    await checkReplaceable(
      folder,
      filesOf(plan).map(({ path }) => path),
      options.adopt,
    );
  }

  const spill = await mkdtemp(join(tmpdir(), "ingot-datagen-"));
  const scratch = [spill];
  const instance = await openInstance(":memory:", {
    temp_directory: spill,
    ...(options.threads && { threads: String(options.threads) }),
  });
  try {
    const finished = new Map<string, ReadonlyMap<string, string>>();
    for (const [folder, plan] of folders) {
      await mkdir(folder, { recursive: true });
      // Inside the folder, so that the last step is a rename on one file system.
      const staging = await mkdtemp(join(folder, ".datagen-"));
      scratch.push(staging);
      finished.set(folder, await stage(instance, plan, staging, options));
    }
    for (const [folder, staged] of finished) await replaceFiles(folder, staged);
  } finally {
    instance.closeSync();
    for (const folder of scratch) await rm(folder, { recursive: true, force: true });
  }
}
