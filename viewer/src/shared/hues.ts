const HUES = [212, 150, 275, 42, 340, 185, 95, 18, 245, 310, 65, 125];
export const HUE_COUNT = HUES.length;

/** The style that gives a function its colour, the same in every view. */
export const hueOf = (index: number) => `--hue:${HUES[index % HUE_COUNT]}`;
