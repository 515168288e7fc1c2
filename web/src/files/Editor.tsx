import { cpp } from "@codemirror/lang-cpp";
import { css } from "@codemirror/lang-css";
import { go } from "@codemirror/lang-go";
import { html } from "@codemirror/lang-html";
import { javascript } from "@codemirror/lang-javascript";
import { markdown } from "@codemirror/lang-markdown";
import { python } from "@codemirror/lang-python";
import { rust } from "@codemirror/lang-rust";
import { yaml } from "@codemirror/lang-yaml";
import { syntaxHighlighting } from "@codemirror/language";
import { MergeView } from "@codemirror/merge";
import { EditorState, type Extension } from "@codemirror/state";
import { classHighlighter } from "@lezer/highlight";
import { basicSetup, EditorView } from "codemirror";
import { useEffect, useRef } from "react";

const BYTE_ORDER_MARK = "\ufeff";
const LANGUAGES: [RegExp, () => Extension][] = [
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

function look(path: string): Extension {
  return [
    basicSetup,
    syntaxHighlighting(classHighlighter),
    LANGUAGES.find(([name]) => name.test(path))?.[1]() ?? [],
  ];
}

interface Props {
  path: string;
  /** A new object starts the editor afresh. */
  initial: { text: string };
  line?: number | null;
  isReadOnly: boolean;
  onChange(text: string): void;
}

/** Gives back exactly the text that it got, byte-order mark and line ends included, but for the edits. */
export function Editor({ path, initial, line, isReadOnly, onChange }: Props) {
  const parent = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(undefined);
  const report = useRef(onChange);
  report.current = onChange;
  useEffect(() => {
    const mark = initial.text.startsWith(BYTE_ORDER_MARK) ? BYTE_ORDER_MARK : "";
    // In a file with both kinds, a carriage return is a character like any other.
    const end = initial.text.includes("\r\n") && !/(?<!\r)\n/.test(initial.text) ? "\r\n" : "\n";
    const before = view.current?.state.selection.main.head ?? 0;
    const made = new EditorView({
      parent: parent.current ?? undefined,
      doc: initial.text.slice(mark.length),
      extensions: [
        look(path),
        EditorState.lineSeparator.of(end),
        EditorState.readOnly.of(isReadOnly),
        EditorView.clipboardInputFilter.of((text) => text.replace(/\r?\n/g, end)),
        EditorView.updateListener.of(
          ({ docChanged, state }) => docChanged && report.current(mark + state.sliceDoc()),
        ),
      ],
    });
    made.dispatch({
      selection: { anchor: Math.min(before, made.state.doc.length) },
      scrollIntoView: true,
    });
    view.current = made;
    return () => made.destroy();
  }, [path, initial, isReadOnly]);
  useEffect(() => {
    const doc = view.current?.state.doc;
    if (!line || !doc) return;
    const anchor = doc.line(Math.min(line, doc.lines)).from;
    view.current?.dispatch({
      selection: { anchor },
      effects: EditorView.scrollIntoView(anchor, { y: "center" }),
    });
  }, [line]);
  return <div className="editor" ref={parent} />;
}

export function BothVersions({
  path,
  mine,
  theirs,
}: {
  path: string;
  mine: string;
  theirs: string;
}) {
  const parent = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const side = (doc: string) => ({
      doc,
      extensions: [look(path), EditorState.readOnly.of(true)],
    });
    const view = new MergeView({
      parent: parent.current ?? undefined,
      a: side(theirs),
      b: side(mine),
      collapseUnchanged: {},
    });
    return () => view.destroy();
  }, [path, mine, theirs]);
  return <div className="editor both" ref={parent} />;
}
