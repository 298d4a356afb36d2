import { rmSync } from "node:fs";
import { resolve } from "node:path";
import { bundleCommand, bundleLibrary, fillCodeCache } from "./bundle.mjs";

const outdir = resolve(process.argv[2] ?? "dist");

rmSync(outdir, { recursive: true, force: true });
await bundleLibrary(outdir);
fillCodeCache(await bundleCommand(outdir));
