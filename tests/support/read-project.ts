/** Reads a project as the engine does, for tests of the readers themselves. */
import { afterAll } from "vitest";
import { type Diagnostic, IngotError, placeOf } from "../../src/core/diagnostic.js";
import type { ReadOptions } from "../../src/core/model/reader.js";
import { classify } from "../../src/dialects/duckdb/declarations.js";
import { openFrontEnd } from "../../src/dialects/duckdb/front-end.js";
import { tempProject } from "./cli.js";

const frontEnd = openFrontEnd();
afterAll(() => frontEnd.close());

export const classifySql: ReadOptions["classify"] = (sql) => classify(sql, frontEnd.tokenize);

export const optionsFor = (files: Parameters<typeof tempProject>[0], more: Partial<ReadOptions> = {}): ReadOptions => ({
  root: tempProject(files),
  vars: [],
  env: process.env,
  startedAt: Date.parse("2026-04-11T09:30:00Z"),
  fullRefresh: false,
  classify: classifySql,
  parse: frontEnd.references,
  tokenize: frontEnd.tokenize,
  isAggregate: frontEnd.isAggregate,
  ...more,
});

export const brief = ({ span, code }: Diagnostic): string => (span ? `${placeOf(span)} ${code}` : code);

/** The mistake that the work ends in. Success, or any other exception, fails the test. */
export async function mistakeOf(work: () => unknown): Promise<IngotError> {
  try {
    await work();
  } catch (error) {
    if (error instanceof IngotError) return error;
    throw error;
  }
  throw new Error("Expected a diagnostic.");
}
