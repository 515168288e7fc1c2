// The language of a file, by its name, for the editor and for Changes.

import { cpp } from "@codemirror/lang-cpp";
import { css } from "@codemirror/lang-css";
import { go } from "@codemirror/lang-go";
import { html } from "@codemirror/lang-html";
import { javascript } from "@codemirror/lang-javascript";
import { markdown } from "@codemirror/lang-markdown";
import { python } from "@codemirror/lang-python";
import { rust } from "@codemirror/lang-rust";
import { yaml } from "@codemirror/lang-yaml";
import type { LanguageSupport } from "@codemirror/language";

const LANGUAGES: [RegExp, () => LanguageSupport][] = [
  [/\.([cm]?[jt]sx?|jsonc?)$/, () => javascript({ jsx: true, typescript: true })],
  [/\.(c|h|cc|cpp|hpp|java|cs)$/, cpp],
  [/\.s?css$/, css],
  [/\.go$/, go],
  [/\.(html?|xml|svg|vue)$/, html],
  [/\.md$/, markdown],
  [/\.pyi?$/, python],
  [/\.rs$/, rust],
  [/\.ya?ml$/, yaml],
];

export const languageOf = (path: string) => LANGUAGES.find(([name]) => name.test(path))?.[1]();
