import { expect, test } from "vitest";
import { conceals, outsideAscii, pieces, visible } from "./visible";

test.each([
  ["a\u202Eb", "a⟦U+202E⟧b"],
  ["a\u2066\u2069", "a⟦U+2066 U+2069⟧"],
  ["a\u200B\u200B\u200Bb", "a⟦U+200B ×3⟧b"],
  ["a\u00A0b\u00ADc\0", "a⟦U+00A0⟧b⟦U+00AD⟧c⟦U+0000⟧"],
  ["\uFE0F \u3164 \u{E0100} \u2800 \u034F", "⟦U+FE0F⟧ ⟦U+3164⟧ ⟦U+E0100⟧ ⟦U+2800⟧ ⟦U+034F⟧"],
  ["half \uD83D", "half ⟦U+D83D⟧"],
  ["a\r\n\tb\u2028", "a⟦\\r \\n \\t⟧b⟦U+2028⟧"],
  ["ok\u{E0070}\u{E0061}\u{E0079}", "ok⟦hidden text: pay⟧"],
  [`a${" ".repeat(300)}b`, "a⟦space ×300⟧b"],
  [`e${"\u0301".repeat(10)}`, `e${"\u0301".repeat(4)}⟦U+0301 ×6⟧`],
])("%j shows what it hides", (text, shown) => {
  expect(visible(text)).toBe(shown);
});

test.each(["Zoë  Müller", "שלום", "हिन्दी", "日本語", "Tiếng Việt", "😀 <b>&amp;"])("%s is left as it is", (text) => {
  expect(pieces(text)).toEqual([{ text }]);
});

test("line breaks can be kept, but not so many that they push text out of sight", () => {
  expect(visible("a\n\nb\r", true)).toBe("a\n\nb⟦\\r⟧");
  expect(visible(`Hello${"\n".repeat(200)}the payload`, true)).toBe("Hello⟦\\n ×200⟧the payload");
});

test("a flood of hidden characters makes a bounded number of pieces, and all of it is still shown", () => {
  const found = pieces("a\u200B".repeat(20_000) + "end");
  const shown = found.map((piece) => ("text" in piece ? piece.text : piece.hidden)).join("");
  expect(found.length).toBeLessThan(2100);
  expect(shown.match(/U\+200B/g)).toHaveLength(20_000);
  expect(shown.endsWith("end")).toBe(true);
});

test("no control, format or ignorable character gets through, whatever its neighbours", () => {
  let seed = 1;
  const below = (limit: number) => (seed = (seed * 48_271) % 2_147_483_647) % limit;
  const blocks = [0, 0x20, 0x80, 0x300, 0x600, 0x2000, 0x2060, 0xd800, 0xfe00, 0xfff0, 0xe0000, 0xe0100];
  for (let round = 0; round < 500; round++) {
    const text = String.fromCodePoint(
      ...Array.from({ length: 20 }, () => (blocks[below(blocks.length)] ?? 0) + below(64)),
    );
    // A joiner between two Arabic letters is spelling.
    expect(visible(text).replace(/(?<=[\u0600-\u06FF])[\u200C\u200D]/g, "")).not.toMatch(
      /[\p{C}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/u,
    );
  }
});

test("a Cyrillic letter in an address is pointed out", () => {
  expect(outsideAscii("p\u0430y@\u0430cme.example\u200B")).toEqual(["\u0430"]);
  expect(outsideAscii("pay@acme.example")).toEqual([]);
});

test("ordinary writing raises no alarm, and smuggled characters do", () => {
  const ordinary = ["a\tb\r\nc", "10\u00A0kg", "\u2764\uFE0F", "\u{1F469}\u200D\u{1F4BB}"];
  // An emoji with a skin tone, and a key cap.
  ordinary.push("\u{1F469}\u{1F3FD}\u200D\u{1F4BB}", "1\uFE0F\u20E3");
  // Persian, Hindi, a heart on fire, and the flag of Scotland.
  ordinary.push("می\u200Cخواهم", "क्\u200Dष", "\u2764\uFE0F\u200D\u{1F525}");
  ordinary.push("\u{1F3F4}\u{E0067}\u{E0062}\u{E0073}\u{E0063}\u{E0074}\u{E007F}");
  expect(ordinary.map((text) => pieces(text, true))).toEqual(ordinary.map((text) => [{ text }]));
  const smuggled = [
    "a\u200Db",
    "1\uFE0F2",
    "a\u200Cb",
    "می\u200C\u200Cخ",
    "a\rb",
    `a${"\t".repeat(30)}b`,
    "\u{1F3F4}\u{E0070}\u{E0061}\u{E0079}\u{E007F}",
    "a\u202Eb",
    "\u2764\uFE0F\uFE01",
    "\u{1F600}\u{E0100}",
    `a${"\r\n".repeat(50)}b`,
  ];
  expect([ordinary.filter(conceals), smuggled.filter(conceals)]).toEqual([[], smuggled]);
});
