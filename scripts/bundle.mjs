// Bundles the command and the library. Loading files one by one would cost more than most daily runs do.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { chmodSync, copyFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { globSync } from "tinyglobby";

const root = fileURLToPath(new URL("..", import.meta.url));
const read = (path) => readFileSync(join(root, path), "utf8");

/** The installed package has neither esbuild nor the site's sources, so it gets what they give. */
const builtSite = {
  name: "built-site",
  setup(bundler) {
    bundler.onLoad({ filter: /site-assets\.mjs$/ }, async () => ({
      contents: JSON.stringify({ ...(await import("./site-assets.mjs")) }),
      loader: "json",
    }));
  },
};

/** Names the code that wrote a compile cache. */
function sourceHash() {
  const paths = ["package.json", ...globSync("src/**", { cwd: root }).sort()];
  return createHash("sha256")
    .update(JSON.stringify(paths.map(read)))
    .digest("hex");
}

const bundle = ({ define, ...options }) =>
  build({
    absWorkingDir: root,
    bundle: true,
    platform: "node",
    target: "node20",
    logLevel: "warning",
    plugins: [builtSite],
    define: { INGOT_BUILD: JSON.stringify(sourceHash()), ...define },
    ...options,
  });

export const bundleLibrary = (outdir) =>
  bundle({ entryPoints: ["src/index.ts"], outdir, format: "esm", splitting: true, packages: "external" });

function licencesOf({ inputs }) {
  const packages = new Set(
    Object.keys(inputs).flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []),
  );
  return [...packages].sort().flatMap((folder) => {
    const { name, version, license } = JSON.parse(read(`${folder}/package.json`));
    const texts = globSync("licen*", { cwd: join(root, folder), caseSensitiveMatch: false });
    return [`${name} ${version} (${license})`, ...texts.map((file) => read(`${folder}/${file}`))];
  });
}

/** Gives the path of the program. */
export async function bundleCommand(outdir) {
  const [program, code] = [resolve(outdir, "ingot.cjs"), resolve(outdir, "command.js")];
  const { metafile } = await bundle({
    entryPoints: ["src/cli/bin.ts"],
    outfile: code,
    format: "cjs",
    // The launcher calls it as a function, and a script of its own cannot use import().
    banner: { js: '(function (require, moduleUrl) { "use strict";' },
    footer: { js: "})" },
    define: { "import.meta.url": "moduleUrl" },
    supported: { "dynamic-import": false },
    external: [
      ...["@duckdb/node-bindings", "@grpc/grpc-js", "apache-arrow", "hive-driver", "protobufjs"],
      ...["@aws-sdk/*", "pg", "pg-copy-streams", "vscode-languageserver", "vscode-languageserver-textdocument"],
    ],
    minifyWhitespace: true,
    lineLimit: 500,
    metafile: true,
  });
  writeFileSync(join(outdir, "LICENSES.txt"), ["command.js includes:", ...licencesOf(metafile)].join("\n\n"));
  writeFileSync(`${code}.v8`, "");
  copyFileSync(join(root, "scripts/launcher.cjs"), program);
  chmodSync(program, 0o755);
  return program;
}

const keepingCode = `const script = require(process.argv[1]);
  process.on("exit", () => fs.writeFileSync(path.join(process.argv[1], "../command.js.v8"), script.createCachedData()));`;

/** V8 compiles a function at its first call, so the cache is taken after the usual commands have run. */
export function fillCodeCache(program) {
  const cwd = mkdtempSync(join(tmpdir(), "ingot-"));
  try {
    for (const command of ["--help", "init", "build", "run", "explain"])
      execFileSync(process.execPath, ["--eval", keepingCode, "--", program, command], { cwd, stdio: "pipe" });
  } finally {
    rmSync(cwd, { recursive: true });
  }
}
