/** A location is an absolute path, or a URL of the form `s3://bucket/key`, where the key is not encoded. */

export const isInS3 = (location: string): boolean => location.startsWith("s3://");

/** Hadoop has its own names for the scheme. */
export const withS3Scheme = (location: string): string => location.replace(/^s3[an]?:\/\//i, "s3://");

export function bucketAndKey(url: string): { readonly bucket: string; readonly key: string } {
  const [bucket = "", ...key] = url.slice("s3://".length).split("/");
  return { bucket, key: key.join("/") };
}
