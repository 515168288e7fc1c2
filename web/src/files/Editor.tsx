import { syntaxHighlighting } from "@codemirror/language";
import { MergeView } from "@codemirror/merge";
import { EditorState, type Extension, type StateEffect } from "@codemirror/state";
import { classHighlighter } from "@lezer/highlight";
import { basicSetup, EditorView } from "codemirror";
import { useEffect, useRef } from "react";
import { languageOf } from "./languages";

const BYTE_ORDER_MARK = "\ufeff";

function look(path: string): Extension {
  return [basicSetup, syntaxHighlighting(classHighlighter), languageOf(path) ?? []];
}

interface Props {
  path: string;
  /** A new object replaces the text. The cursor, the scrolling and the focus stay. */
  initial: { text: string };
  line?: number | null;
  isReadOnly: boolean;
  onChange(text: string): void;
}

/** Gives back exactly the text that it got, byte-order mark and line ends included, but for the edits. */
export function Editor({ path, initial, line, isReadOnly, onChange }: Props) {
  const parent = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(undefined);
  const left = useRef<{ cursor: number; scroll: StateEffect<unknown>; hasFocus: boolean }>(null);
  const report = useRef(onChange);
  report.current = onChange;
  useEffect(() => {
    const mark = initial.text.startsWith(BYTE_ORDER_MARK) ? BYTE_ORDER_MARK : "";
    // In a file with both kinds, a carriage return is a character like any other.
    const end = initial.text.includes("\r\n") && !/(?<!\r)\n/.test(initial.text) ? "\r\n" : "\n";
    const made = new EditorView({
      parent: parent.current ?? undefined,
      doc: initial.text.slice(mark.length),
      scrollTo: left.current?.scroll,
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
      selection: { anchor: Math.min(left.current?.cursor ?? 0, made.state.doc.length) },
    });
    if (left.current?.hasFocus) made.focus();
    view.current = made;
    return () => {
      const cursor = made.state.selection.main.head;
      left.current = { cursor, scroll: made.scrollSnapshot(), hasFocus: made.hasFocus };
      made.destroy();
    };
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
      extensions: [look(path), EditorState.readOnly.of(true), EditorView.lineWrapping],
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
