/**
 * The library API: open a workspace on a project, pass it to the use cases, and close it. docs/library.md describes it.
 * What is exported here stays. Members that are tagged as internal are left out of the published types.
 */
export { type Diagnostic, IngotError, type Location, locate, type Span } from "./core/diagnostic.js";
export type { Selection } from "./core/selectors.js";
export { formatInstant, type Grain, type Instant, type Window } from "./core/time.js";
export type { AssertionResult } from "./engine/checks/result.js";
export type { BuildResult } from "./engine/commands/build.js";
export type { FreshnessOptions, FreshnessResult } from "./engine/commands/freshness.js";
export { build, check, freshness, query, run, status, test, verify } from "./engine/commands/library.js";
export { openWorkspace, type WorkspaceOptions } from "./engine/commands/open.js";
export type { RunOptions } from "./engine/commands/run/choose.js";
export type { NodeResult, RunResult } from "./engine/commands/run/report.js";
export type { ModelStatus, StatusOptions, StatusResult } from "./engine/commands/status.js";
export type { SuiteOptions, TestOptions } from "./engine/commands/test/suite.js";
export type { Verified, VerifyOptions, VerifyResult } from "./engine/commands/verify/verify.js";
export type { EngineEvent, Workspace } from "./engine/workspace.js";
