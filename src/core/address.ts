/** A name as the user wrote it, without a leading `smelt.` or `ingot.`. */
export const withoutPrefix = (address: string): string => address.replace(/^(?:smelt|ingot)\./i, "");
