/** What the AWS SDK throws, as one message each. None repeats a request, whose headers hold credentials. */
import { failure, IngotError } from "../../core/diagnostic.js";
import { bucketAndKey } from "../../core/location.js";
import { isCut } from "../remote/retry.js";

interface SdkError extends Error {
  readonly code?: string;
  readonly path?: string;
  readonly $metadata?: { readonly httpStatusCode?: number };
  readonly errors?: readonly Error[];
}

export const statusOf = (error: unknown): number | undefined => (error as SdkError).$metadata?.httpStatusCode;

/** A missing bucket has the same status, and is never a missing object. */
export const isNoSuchKey = (error: unknown): boolean => (error as SdkError).name === "NoSuchKey";

/** The answer was cut short, or is not S3's. */
export class BrokenAnswer extends Error {}

/**
 * S3 asks for a retry after these statuses, and after a conditional write that met another (409). The SDK retries a
 * request by itself, but not that, and not a body that breaks off.
 */
export function mayPass(error: unknown): boolean {
  const { name, code = "" } = error as SdkError;
  const isBusy = [429, 500, 502, 503, 504].includes(statusOf(error) ?? 0);
  return isBusy || isCut(code) || name === "ConditionalRequestConflict" || error instanceof BrokenAnswer;
}

const endpointHelp =
  "Check that the store is up, and AWS_ENDPOINT_URL and AWS_REGION. Then run again: nothing was lost.";

/** These have the status of a refused login, and other causes. */
const refusals = new Map([
  ["InvalidObjectState", "Restore the object from its archive, or leave it out of the source's path."],
  ["RequestTimeTooSkewed", "Set this machine's clock."],
]);

export function s3Error(error: unknown, url: string): unknown {
  const { name, message, errors, path } = error as SdkError;
  // One with a path is the local disk's.
  if (error instanceof IngotError || path !== undefined) return error;
  const [status, said] = [statusOf(error), (message || errors?.[0]?.message || name).split("\n", 1)[0]?.slice(0, 300)];
  if (name === "NoSuchBucket") {
    return failure({
      code: "missing-bucket",
      message: `There is no bucket ${bucketAndKey(url).bucket}, in which ${url} would be.`,
      help: "Correct its name, or create it. Check AWS_ENDPOINT_URL and AWS_PROFILE too.",
    });
  }
  const mending = refusals.get(name);
  if (mending) return failure({ code: "unreachable", message: `S3 refuses ${url} (${name}): ${said}`, help: mending });
  if (status === 401 || status === 403 || /Credentials|Token/.test(name)) {
    return failure({
      code: "login-refused",
      message: status ? `S3 refuses access to ${url} (${name}).` : `There are no AWS credentials for ${url}: ${said}`,
      help: "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE. Reading takes s3:ListBucket and s3:GetObject; a lake also takes s3:PutObject and s3:DeleteObject.",
    });
  }
  if (status === 501) {
    const help = "Upgrade the store, or use another.";
    return failure({ code: "not-implemented", message: `The store of ${url} lacks a part of S3: ${said}`, help });
  }
  const what = status && status !== 200 ? `S3 answers ${status} (${name})` : "S3 cannot be reached";
  return failure({ code: "unreachable", message: `${what} for ${url}: ${said}`, help: endpointHelp });
}
