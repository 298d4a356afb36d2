/**
 * The library API: open a workspace on a project, pass it to the use cases, and close it. docs/library.md describes it.
 * What is exported here stays. Members that are tagged as internal are left out of the published types.
 */
export { type Diagnostic, IngotError, type Location, locate, type Span } from "./core/diagnostic.js";
export type { Selection } from "./core/selectors.js";
export { formatInstant, type Grain, type Instant, type Window } from "./core/time.js";
export { type BuildResult, build } from "./engine/assertions/build.js";
export type { AssertionResult } from "./engine/assertions/result.js";
export { check, type SuiteOptions, type TestOptions, test } from "./engine/assertions/suite.js";
export type { EngineEvent, Workspace } from "./engine/contracts.js";
export { query } from "./engine/query/rows.js";
export type { RunOptions } from "./engine/run/choose.js";
export type { NodeResult, RunResult } from "./engine/run/report.js";
export { run } from "./engine/run/run.js";
export { type ModelStatus, type StatusOptions, status } from "./engine/run/status.js";
export { type Verified, type VerifyOptions, type VerifyResult, verify } from "./engine/verify/verify.js";
export { openWorkspace, type WorkspaceOptions } from "./engine/workspace.js";
