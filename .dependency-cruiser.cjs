// The layers of docs/architecture.md: each folder and what it may import besides itself.
const layers = {
  core: [],
  dialects: ["core"],
  backends: ["core", "dialects"],
  project: ["core"],
  site: ["core"],
  compiler: ["core", "dialects", "backends", "project", "engine/loads/scd2"],
  engine: ["core", "dialects", "backends", "compiler", "project", "site"],
  datagen: ["core", "dialects", "backends", "project"],
  cli: ["core", "compiler", "engine", "datagen", "index"],
};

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
