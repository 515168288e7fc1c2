// A command's words as one line of text. Quotes group words, and nothing is expanded.

const WORD = /(?:[^\s"']+|"[^"]*"|'[^']*')+/g;
const QUOTED = /"([^"]*)"|'([^']*)'/g;

/** Returns null if a quote is never closed. */
export function splitWords(line: string) {
  if (line.replace(WORD, "").trim()) return null;
  return (line.match(WORD) ?? []).map((word) => word.replace(QUOTED, "$1$2"));
}

export function joinWords(words: string[]) {
  const quote = (word: string) => `'${word.replaceAll("'", `'"'"'`)}'`;
  return words.map((word) => (/^[^\s"']+$/.test(word) ? word : quote(word))).join(" ");
}
