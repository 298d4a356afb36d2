import { expect, test } from "vitest";
import { locate, wholeFile } from "../diagnostic.js";
import { isSecretName } from "./names.js";
import { Secrets } from "./secrets.js";

test("a name marks a credential", () => {
  const secret = "API_SECRET apiToken PGPASSWORD db_pass MYSQL_PWD AWS_ACCESS_KEY_ID api-key DBT_ENV_SECRET_NAME";
  const harmless = "PWD OLDPWD max_tokens token_limit tokenizer unique_key passengers bypass PASSWORD_FILE PATH";
  expect(secret.split(" ").filter((name) => !isSecretName(name))).toEqual([]);
  expect(harmless.split(" ").filter(isSecretName)).toEqual([]);
});

test.each([
  [`it's"a\\b<c`, `'it''s"a\\b<c' "it's\\"a\\\\b\\u003cc" it&#39;s&quot;a\\b&lt;c`, `'***' "***" ***`],
  ["line one\nline two", "line one\\nline two, line one\n    line two", "***, ***"],
  ["s3cr3t-Zq81xv", "S3CR3T-ZQ81XV 's3cr…' t-Zq81xv", "*** '***…' ***"],
  ["abc", "'abc' abcd x\\nabc", "'***' abcd x\\n***"],
  ["7", "'7' 7 models", "'***' 7 models"],
  ["true", "true", "true"],
])("hides %j", (secret, text, hidden) => {
  expect(new Secrets({}, [`token=${secret}`]).hide(text)).toBe(hidden);
});

test("an environment that nothing reads hides no ordinary word", () => {
  const secrets = new Secrets({ PG_PASSWORD: "postgres", PIN_SECRET: "2026", URL: "pg://me:hunter2@db/shop" });
  expect(secrets.hide("postgres 2026 pg://me:hunter2@db/shop")).toBe("postgres 2026 pg://me:***@db/shop");
});

test.each(["daily_orders", "Subscriptions", "123456", "2026-03-01", "pg://me:postgres@db"])(
  "an environment that nothing reads leaves %s alone",
  (text) => {
    const name = text.includes("@") ? "URL" : "DB_PASSWORD";
    expect(new Secrets({ [name]: text }).hide(text)).toBe(text);
    expect(new Secrets({}, [`${name}=${text}`]).hide(text)).toContain("***");
  },
);

test("a diagnostic keeps its code and its place", () => {
  const span = { ...wholeFile("m.sql", "SELECT 'cycle', oops"), start: 16 };
  const hidden = new Secrets({}, ["token=cycle"]).hideIn({ code: "cycle", message: "No 'cycle'.", span });
  expect(hidden).toMatchObject({ code: "cycle", message: "No '***'." });
  expect(locate(hidden.span)).toMatchObject({ column: 17, lineText: "SELECT '*****', oops" });
});
