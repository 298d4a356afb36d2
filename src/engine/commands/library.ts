/** The use cases as the library offers them: what they give or throw holds no secret. */

import type { Workspace } from "../workspace.js";
import { build as buildAll } from "./build.js";
import { freshness as measureSources } from "./freshness.js";
import { query as queryRows } from "./query/rows.js";
import { run as runModels } from "./run/run.js";
import { statusWithAges } from "./status.js";
import { check as runChecks, test as runTests } from "./test/suite.js";
import { verify as verifyModels } from "./verify/verify.js";

type UseCase<Args extends unknown[], Result> = (workspace: Workspace, ...args: Args) => Promise<Result>;

/** Each call sees S3 and the connections as they are by then. */
const hidingErrors =
  <Args extends unknown[], Result>(work: UseCase<Args, Result>): UseCase<Args, Result> =>
  (ws, ...args) =>
    ws.remote.during(() => work(ws, ...args)).catch((error: unknown) => Promise.reject(ws.secrets.hideIn(error)));

const hiding = <Args extends unknown[], Result>(work: UseCase<Args, Result>): UseCase<Args, Result> =>
  hidingErrors(async (ws, ...args) => ws.secrets.hideIn(await work(ws, ...args)));

export const build = hiding(buildAll);
export const check = hiding(runChecks);
export const freshness = hiding(measureSources);
export const run = hiding(runModels);
export const status = hiding(statusWithAges);
export const test = hiding(runTests);
export const verify = hiding(verifyModels);
/** Runs a query of the model dialect on the target. Every value is text, the same on each backend, or null. */
export const query = hidingErrors(queryRows);
