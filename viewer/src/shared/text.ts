/** Text for diagrams, whose font is monospaced. */

/** A character's width, as a part of the font's size. */
export const ADVANCE = 0.605;

const UNPRINTABLE = /[^\t\n\P{Cc}]|[\u2028-\u202e\u2066-\u2069\ufffe\uffff]/gu;
const WIDE =
  /[\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\uff00-\uff60\u{10000}-\u{3ffff}]/u;

/** Spells out the characters that would hide, reorder the line or make an SVG file invalid. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, (character) => {
    const code = character.charCodeAt(0).toString(16).padStart(2, "0");
    return code.length > 2 ? `\\u${code}` : `\\x${code}`;
  });
}

const isPlain = (text: string) => !/[^ -~]/.test(text);

export function columnsOf(text: string): number {
  if (isPlain(text)) return text.length;
  let columns = 0;
  for (const character of text) columns += WIDE.test(character) ? 2 : 1;
  return columns;
}

/** One printable line of at most that many columns. */
export function fit(text: string, columns: number): string {
  if (text.length <= columns && isPlain(text)) return text;
  const line = printable(text).replaceAll("\n", "\\n").replaceAll("\t", "\\t");
  if (columnsOf(line) <= columns) return line;
  let kept = "";
  for (const character of line) {
    columns -= columnsOf(character);
    if (columns < 1) break;
    kept += character;
  }
  return `${kept}…`;
}

export const grouped = (number: number) => String(number).replace(/\B(?=(\d{3})+$)/g, ",");

export const counted = (number: number, noun: string) =>
  `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;

/** The names whose conditions hold, for a class attribute. */
export const classes = (...names: (string | false | undefined)[]) =>
  names.filter(Boolean).join(" ");
