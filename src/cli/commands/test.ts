import { mkdir, writeFile } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { abilitiesOf } from "../../core/model/abilities.js";
import { endingsOf } from "../../engine/checks/result.js";
import { test, writesInTests } from "../../engine/commands/test/suite.js";
import type { Command } from "../command.js";
import { assertionsResult } from "../render/assertions.js";
import { junitReport } from "../render/junit.js";

export const command: Command<"test"> = async ({ flags, open, cwd }) => {
  const ws = await open("read", {
    // A server has no scratch space but the target itself.
    writesIn: (project) => writesInTests(project) || (flags.incremental && !abilitiesOf(project.target).isEmbedded),
  });
  const results = await test(ws, flags);
  if (flags.junit !== undefined) {
    const path = resolve(cwd, flags.junit);
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, junitReport(ws.project.name, ws.secrets.hideIn(results)));
  }
  const result = assertionsResult(results, flags.showAll || flags.verbose);
  return { ...result, text: result.text || "There are no tests to run.", report: { endings: endingsOf(results) } };
};
