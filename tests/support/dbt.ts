import { tempProject } from "./cli.js";

export const dbtFiles = (files: Record<string, string>, settings = ""): Record<string, string> => ({
  "dbt_project.yml": `name: shop\nprofile: shop\n${settings}`,
  "profiles.yml": "shop:\n  target: dev\n  outputs:\n    dev: {type: duckdb, path: shop.duckdb}\n",
  ...files,
});

/** A dbt project named shop, whose database is shop.duckdb. `settings` is added to dbt_project.yml. */
export const dbtProject = (files: Record<string, string>, settings = ""): string =>
  tempProject(dbtFiles(files, settings));
