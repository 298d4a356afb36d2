// The layers of docs/architecture.md: each folder and what it may import besides itself.
const layers = {
  core: [],
  dialects: ["core"],
  backends: ["core", "dialects"],
  project: ["core"],
  site: ["core"],
  compiler: ["core", "dialects", "backends", "project"],
  engine: ["core", "dialects", "backends", "compiler", "project", "site"],
  datagen: ["core", "dialects", "backends", "project"],
  lsp: ["core", "dialects", "compiler", "project", "engine"],
  cli: ["core", "compiler", "engine", "datagen", "lsp", "index"],
};

// Inside the engine, each may import only those before it.
const engine = ["workspace", "rows", "state", "safety", "checks", "execute", "commands"];

const backends = "^src/backends/(duckdb|delta|spark)/";

module.exports = {
  forbidden: [
    {
      name: "no-cycles",
      severity: "error",
      from: { path: "^src/" },
      to: { circular: true },
    },
    ...Object.entries(layers).map(([layer, allowed]) => ({
      name: `layer-${layer}`,
      severity: "error",
      from: { path: `^src/${layer}/` },
      to: { path: "^src/", pathNot: `^src/(${[layer, ...allowed].join("|")})[/.]` },
    })),
    ...engine.map((layer, at) => ({
      name: `engine-${layer}`,
      severity: "error",
      from: { path: `^src/engine/${layer}[/.]` },
      to: { path: "^src/engine/", pathNot: `^src/engine/(${engine.slice(0, at + 1).join("|")})[/.]` },
    })),
    {
      name: "engine-has-only-its-layers",
      severity: "error",
      from: { path: "^src/engine/", pathNot: `^src/engine/(${engine.join("|")})[/.]` },
      to: {},
    },
    {
      name: "plans-know-no-maintainer",
      severity: "error",
      from: { path: "^src/core/", pathNot: "^src/core/maintain/" },
      to: { path: "^src/core/maintain/" },
    },
    {
      name: "backends-are-independent",
      severity: "error",
      from: { path: backends },
      to: { path: backends, pathNot: "^src/backends/$1/" },
    },
    {
      name: "shared-code-knows-no-backend",
      severity: "error",
      from: { path: "^src/backends/", pathNot: [backends, "^src/backends/open\\.ts$"] },
      to: { path: backends },
    },
    {
      name: "core-is-pure",
      severity: "error",
      from: { path: "^src/core/" },
      to: { pathNot: "^(src/core/|(node:)?crypto$)" },
    },
  ],
  options: {
    parser: "swc",
    exclude: "\\.test\\.ts$",
    doNotFollow: "node_modules",
    enhancedResolveOptions: { exportsFields: ["exports"], conditionNames: ["import", "node", "default"] },
  },
};
