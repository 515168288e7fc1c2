// Gives every button in the source a name, so that a test can tell which ones were never pressed.

import { readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { fileURLToPath } from "node:url";

const SOURCE = fileURLToPath(new URL("src", import.meta.url));
/** The components among these hand the attribute on to their own button, in place of its name. */
const BUTTON = /<(button|Button|IconButton|MenuItem|Switch)(?=[\s>])/g;

/**
 * A name has the file and the button's place among those in it, so most edits leave it as it is.
 * @param {string} file
 * @param {number} place
 */
const nameOf = (file, place) => `${relative(SOURCE, file).replaceAll("\\", "/")}#${place + 1}`;

/** @type {import("vite").Plugin} */
export const nameButtons = {
  name: "name-buttons",
  enforce: "pre",
  transform(code, file) {
    if (!file.endsWith(".tsx")) return null;
    let place = 0;
    return code.replace(BUTTON, (tag) => `${tag} data-button="${nameOf(file, place++)}"`);
  },
};

/** Returns the name and the line of each button, but for those that take their user's name. */
export function listButtons() {
  const files = readdirSync(SOURCE, { recursive: true, encoding: "utf8" });
  return files
    .filter((name) => name.endsWith(".tsx"))
    .flatMap((name) => {
      const file = join(SOURCE, name);
      const code = readFileSync(file, "utf8");
      const tags = [...code.matchAll(BUTTON)];
      return tags.flatMap(({ index }, place) => {
        const attributes = code.slice(index + 1).split("<")[0];
        if (attributes?.includes("{...rest}")) return [];
        return [{ name: nameOf(file, place), line: code.slice(0, index).split("\n").length }];
      });
    });
}
