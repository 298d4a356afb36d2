/** The `path` of a source or a lake. */
import { resolve } from "node:path";
import { type Span, usageError } from "../core/diagnostic.js";
import { bucketAndKey, isInS3, withS3Scheme } from "../core/location.js";

const badPath = (span: Span, message: string, help: string): Error =>
  usageError({ code: "bad-value", message, help, span });

/** A local path starts at `root`. No message repeats a URL, which may have a password in it. */
export function readLocation(root: string, written: string, span: Span): string {
  const [, scheme] = /^([a-z][a-z\d+]+):\/\//i.exec(written) ?? [];
  if (scheme === undefined) return resolve(root, written);
  const url = withS3Scheme(written);
  if (!isInS3(url)) {
    const help = "Copy or mount the files. For a store that speaks S3, write s3:// and set AWS_ENDPOINT_URL.";
    throw badPath(span, `A path must be local or in S3, not at a ${scheme}:// URL.`, help);
  }
  if (/^[\w.-]+$/.test(bucketAndKey(url).bucket)) return url;
  const help =
    "Write s3://bucket/key. Credentials and the endpoint come from the AWS settings, such as AWS_ENDPOINT_URL.";
  throw badPath(span, "After s3:// comes the name of one bucket.", help);
}

/** Without a closing slash. */
export function readFolder(root: string, written: string, span: Span): string {
  const location = readLocation(root, written, span);
  return isInS3(location) ? location.replace(/\/+$/, "") : location;
}
