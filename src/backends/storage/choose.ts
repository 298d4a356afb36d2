import { isInS3 } from "../../core/location.js";
import type { Remote } from "../remote/remote.js";
import { bucketStorage } from "./bucket.js";
import { disk } from "./disk.js";
import type { Storage } from "./storage.js";

/** The storage of each location. */
export function storagesOf(remote: Remote): (location: string) => Storage {
  const bucket = bucketStorage(remote);
  return (location) => (isInS3(location) ? bucket : disk);
}
