// The layers of docs/architecture.md: each folder and what it may import besides itself.
const layers = {
  core: [],
  dialects: ["core"],
  backends: ["core", "dialects"],
  project: ["core"],
  site: ["core"],
  engine: ["core", "dialects", "backends", "project", "site"],
  datagen: ["core", "dialects", "backends", "project"],
  cli: ["core", "engine", "datagen", "index"],
};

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
