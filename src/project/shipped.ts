import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { present } from "../core/diagnostic.js";

/** A file of ingot's package, whose root is one folder above the bundle, and two above this source. */
export const shipped = (path: string): string =>
  present(["../", "../../"].map((up) => fileURLToPath(new URL(up + path, import.meta.url))).find(existsSync), path);
