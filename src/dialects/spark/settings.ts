/** Every session option that the printed SQL depends on. Nothing is assumed of a server's defaults. */
export const sparkSettings: Readonly<Record<string, string>> = {
  // How a statement is read.
  "spark.sql.variable.substitute": "false",
  "spark.sql.caseSensitive": "false",
  "spark.sql.parser.escapedStringLiterals": "false",
  "spark.sql.parser.quotedRegexColumnNames": "false",
  "spark.sql.ansi.enforceReservedKeywords": "false",
  "spark.sql.groupByOrdinal": "true",
  "spark.sql.orderByOrdinal": "true",
  "spark.sql.legacy.ctePrecedencePolicy": "CORRECTED",
  "spark.sql.legacy.setopsPrecedence.enabled": "false",
  "spark.sql.legacy.exponentLiteralAsDecimal.enabled": "false",
  // Spark 3.5 takes some rounds for each level of nested lambdas, and gives up after 100.
  "spark.sql.analyzer.maxIterations": "1000",
  // Overflow and bad casts fail, and decimals keep their scale.
  "spark.sql.ansi.enabled": "true",
  "spark.sql.storeAssignmentPolicy": "ANSI",
  "spark.sql.decimalOperations.allowPrecisionLoss": "false",
  "spark.sql.legacy.statisticalAggregate": "false",
  // Time is in UTC, on the proleptic Gregorian calendar.
  "spark.sql.session.timeZone": "UTC",
  "spark.sql.timestampType": "TIMESTAMP_LTZ",
  "spark.sql.datetime.java8API.enabled": "true",
  "spark.sql.legacy.timeParserPolicy": "CORRECTED",
  "spark.sql.legacy.interval.enabled": "false",
  "spark.sql.parquet.datetimeRebaseModeInRead": "CORRECTED",
  "spark.sql.parquet.datetimeRebaseModeInWrite": "CORRECTED",
  "spark.sql.parquet.int96RebaseModeInRead": "CORRECTED",
  "spark.sql.parquet.int96RebaseModeInWrite": "CORRECTED",
  "spark.sql.parquet.inferTimestampNTZ.enabled": "true",
  // Delta would answer MIN and MAX from its file statistics, which fails for a date under java8API.
  "spark.databricks.delta.optimizeMetadataQuery.enabled": "false",
  // CHAR(n) and VARCHAR(n) are the text that is stored: no padding, and no limit for a table made from them.
  "spark.sql.legacy.charVarcharAsString": "true",
  // Lists, maps and text.
  "spark.sql.mapKeyDedupPolicy": "EXCEPTION",
  "spark.sql.legacy.sizeOfNull": "false",
  "spark.sql.legacy.createEmptyCollectionUsingStringType": "false",
  "spark.sql.legacy.followThreeValuedLogicInArrayExists": "true",
  "spark.sql.legacy.nullInEmptyListBehavior": "false",
  "spark.sql.function.concatBinaryAsString": "false",
  "spark.sql.chunkBase64String.enabled": "false",
  "spark.sql.json.enableExactStringParsing": "false",
  // The JVM only interprets a longer method, which is slower than Spark's other way to run the query.
  "spark.sql.codegen.hugeMethodLimit": "8000",
  // A recursive query runs to its end, as on DuckDB.
  "spark.sql.cteRecursionLevelLimit": "-1",
  "spark.sql.cteRecursionRowLimit": "-1",
};

/** What only versions before `until` need, and a later one would be slower for. */
export const olderSettings = {
  until: "4.1",
  // A struct would read as NULL from a file that is older than all the fields that are asked for.
  settings: { "spark.sql.optimizer.nestedSchemaPruning.enabled": "false" },
} as const;
