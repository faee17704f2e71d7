export const clamp = (value: number, least: number, most: number) =>
  Math.max(least, Math.min(value, most));

/** From `start` up to, but without, `end`. */
export const range = (start: number, end: number) =>
  Array.from({ length: Math.max(0, end - start) }, (_, index) => start + index);

/** Unlike Math.max, it takes any number of values. */
export const largest = (values: number[], least = 0) =>
  values.reduce((most, value) => Math.max(most, value), least);

/** The first index below `count` that passes a test which all later ones pass too; else `count`. */
export function firstWhere(count: number, passes: (index: number) => boolean): number {
  let low = 0;
  while (low < count) {
    const middle = (low + count) >>> 1;
    if (passes(middle)) count = middle;
    else low = middle + 1;
  }
  return low;
}
