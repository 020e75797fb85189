/** Finds what a reader would not see in others' text, so that it can be shown. */

export type Piece = { text: string } | { hidden: string };

const TAG_OFFSET = 0xe0000;
const HIDDEN = String.raw`(?! )[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800\uFFFC\u{1D159}]`;
// A tower of accents is drawn over the lines around it.
const STACKED = String.raw`\p{M}(?<=\p{M}{5})`;
// A long gap pushes what follows it out of sight.
const GAP = String.raw`[ \t\u00A0\u202F\u3000]{40,}|\t{16,}`;
const BLANK_LINES = String.raw`\r?\n(?:[ \t\u00A0\u202F\u3000]{0,39}\r?\n){4,4096}`;

// What follows is invisible, and yet is ordinary writing where it stands.
const PICTURE = String.raw`\p{Extended_Pictographic}`;
const tags = (word: string) => String.fromCodePoint(...Array.from(word, (letter) => TAG_OFFSET + letter.charCodeAt(0)));
const FLAGS = ["gbeng", "gbsct", "gbwls"].map(tags).join("|");
const IN_EMOJI = [
  String.raw`(?<=${PICTURE})[\uFE0E\uFE0F]`,
  String.raw`(?<=${PICTURE}[\p{Emoji_Modifier}\uFE0F]?)\u200D(?=${PICTURE})`,
  String.raw`(?<=[\d#*])\uFE0F(?=\u20E3)`,
  String.raw`[\u{E0061}-\u{E007A}]{0,5}\u{E007F}(?<=\u{1F3F4}(?:${FLAGS})\u{E007F})`,
].join("|");
// Persian and the Indic scripts are spelt with joiners.
const JOINING = String.raw`[\p{Script=Arabic}\u064B-\u0655\u0900-\u0DFF]`;
const IN_WORDS = String.raw`${IN_EMOJI}|(?<=${JOINING})[\u200C\u200D](?=${JOINING}|\s|$)`;
const IN_PROSE = String.raw`${IN_WORDS}|\r?\n|[\t\u00A0\u202F\u3000]`;

// A run is taken in bounded steps, so that no input can exhaust the matcher's stack.
const runOutside = (ordinary: string) => `(?:(?=${HIDDEN})(?!${ordinary})[^]|${STACKED}){1,4096}`;
const IN_A_LINE = new RegExp(`${GAP}|${runOutside(IN_WORDS)}`, "gu");
const IN_LINES = new RegExp(`${BLANK_LINES}|${GAP}|${runOutside(IN_PROSE)}`, "gu");

const TAG_CHARACTERS = /^[\u{E0020}-\u{E007E}]+$/u;
const NAMES: Record<string, string> = { "\n": "\\n", "\r": "\\r", "\t": "\\t", " ": "space" };
// Each piece becomes an element. Past this many, the rest is escaped in place.
const MOST_PIECES = 2000;

const codeOf = (character: string) => character.codePointAt(0) ?? 0;

export function codePoint(character: string): string {
  return "U+" + codeOf(character).toString(16).toUpperCase().padStart(4, "0");
}

function describe(run: string): string {
  // These mirror ASCII, and a model reads them as such.
  if (TAG_CHARACTERS.test(run)) {
    return "hidden text: " + Array.from(run, (tag) => String.fromCharCode(codeOf(tag) - TAG_OFFSET)).join("");
  }
  return Array.from(run.matchAll(/(.)\1*/gsu), ([same, character = ""]) => {
    const count = same.length / character.length;
    return (NAMES[character] ?? codePoint(character)) + (count > 1 ? ` ×${count}` : "");
  }).join(" ");
}

/** For places that take only a string, such as a label or an option. */
export function visible(text: string, lines = false): string {
  return text.replace(lines ? IN_LINES : IN_A_LINE, (run) => `⟦${describe(run)}⟧`);
}

export function pieces(text: string, lines = false): Piece[] {
  const found: Piece[] = [];
  let at = 0;
  for (const run of text.matchAll(lines ? IN_LINES : IN_A_LINE)) {
    if (found.length >= MOST_PIECES) return [...found, { text: visible(text.slice(at), lines) }];
    if (run.index > at) found.push({ text: text.slice(at, run.index) });
    found.push({ hidden: describe(run[0]) });
    at = run.index + run[0].length;
  }
  return at < text.length ? [...found, { text: text.slice(at) }] : found;
}

/** The distinct visible characters outside ASCII. In an address, one may be posing as a Latin letter. */
export function outsideAscii(text: string): string[] {
  return [...new Set(text.replace(IN_A_LINE, "").match(/[^ -~]/gu))];
}

/** Whether it holds hidden characters other than those that ordinary writing has: tabs, line ends, wide spaces, emoji's joints. */
export function conceals(text: string): boolean {
  return text.search(IN_LINES) >= 0;
}
