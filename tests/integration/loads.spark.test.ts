import { loadsSuite } from "../support/loads-suite.js";
import { sparkWarehouse } from "../support/spark-warehouse.js";

// A statement takes seconds, so by default one case stands for each kind of write.
const kinds = /^(append|delete_insert|overwrite_all|merge_expressions|columns_synced)$/;

loadsSuite("Spark", () => sparkWarehouse().target, process.env.INGOT_TEST_ALL_LOADS ? undefined : kinds);
