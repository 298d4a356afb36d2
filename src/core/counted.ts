/** `1 row`, `12,000 rows`. `toLocaleString` would first load the locale data, which takes 90 ms. */
export const counted = (count: number, noun: string, plural = `${noun}s`): string =>
  `${String(count).replace(/\B(?=(\d{3})+$)/g, ",")} ${count === 1 ? noun : plural}`;
