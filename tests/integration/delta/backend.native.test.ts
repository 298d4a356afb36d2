import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll } from "vitest";
import { backendSuite } from "../../support/backend-suite.js";
import { openLake } from "../../support/delta.js";

const folder = mkdtempSync(join(tmpdir(), "ingot-delta-"));
afterAll(() => rmSync(folder, { recursive: true }));

backendSuite("the delta backend", { open: () => openLake(join(folder, "lake")), schema: "suite" });
