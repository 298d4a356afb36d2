import type { Command } from "./command.js";
import type { CommandName } from "./table.js";

/** Imported on use, so that a command pays only for what it needs and `--help` for nothing. */
export const loaders: { readonly [Name in CommandName]: () => Promise<{ readonly command: Command<Name> }> } = {
  init: () => import("./commands/init.js"),
  datagen: () => import("./commands/datagen.js"),
  build: () => import("./commands/build.js"),
  run: () => import("./commands/run.js"),
  backbuild: () => import("./commands/backbuild.js"),
  seed: () => import("./commands/seed.js"),
  snapshot: () => import("./commands/snapshot.js"),
  explain: () => import("./commands/explain.js"),
  status: () => import("./commands/status.js"),
  history: () => import("./commands/history.js"),
  ls: () => import("./commands/ls.js"),
  table: () => import("./commands/table.js"),
  query: () => import("./commands/query.js"),
  compile: () => import("./commands/compile.js"),
  diff: () => import("./commands/diff.js"),
  "docs generate": () => import("./commands/docs-generate.js"),
  verify: () => import("./commands/verify.js"),
  test: () => import("./commands/test.js"),
  check: () => import("./commands/check.js"),
  transpile: () => import("./commands/transpile.js"),
  copy: () => import("./commands/copy.js"),
  compare: () => import("./commands/compare.js"),
  promote: () => import("./commands/promote.js"),
  "env list": () => import("./commands/env-list.js"),
  "env drop": () => import("./commands/env-drop.js"),
  vacuum: () => import("./commands/vacuum.js"),
};
