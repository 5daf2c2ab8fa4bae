import { defaultKeymap, history, historyKeymap } from '@codemirror/commands';
import {
  bracketMatching,
  HighlightStyle,
  StreamLanguage,
  syntaxHighlighting,
} from '@codemirror/language';
import { groovy } from '@codemirror/legacy-modes/mode/groovy';
import { javascript } from '@codemirror/legacy-modes/mode/javascript';
import { python } from '@codemirror/legacy-modes/mode/python';
import { shell } from '@codemirror/legacy-modes/mode/shell';
import { Compartment, Transaction } from '@codemirror/state';
import { EditorView, keymap, lineNumbers } from '@codemirror/view';
import { tags } from '@lezer/highlight';

const MODES = [
  ['python', python],
  ['node', javascript],
  ['groovy', groovy],
] as const;

const colors = HighlightStyle.define([
  { tag: tags.keyword, color: 'var(--accent)' },
  { tag: tags.string, color: 'var(--good)' },
  { tag: [tags.number, tags.atom, tags.attributeName], color: 'var(--warn)' },
  {
    tag: [tags.standard(tags.variableName), tags.definition(tags.variableName)],
    color: 'var(--busy)',
  },
  { tag: [tags.comment, tags.meta], color: 'var(--muted)' },
]);

const look = EditorView.theme({
  '&': { maxHeight: '480px', fontSize: '12.5px' },
  '&.cm-focused': { outline: 'none' },
  '.cm-scroller': { fontFamily: 'var(--mono)', lineHeight: '1.6' },
  '.cm-content': { minHeight: '180px', caretColor: 'var(--text) !important' },
  '.cm-gutters': { background: 'var(--raised)', color: 'var(--muted)', border: 'none' },
});

/**
 * CodeMirror in a shadow root. There it adopts its style sheets, where in the document it would
 * add a style element that the Content-Security-Policy forbids.
 */
export class CodeView {
  private readonly settings = new Compartment();
  private readonly view: EditorView;

  constructor(host: HTMLElement, onChange: (text: string) => void) {
    const root = host.attachShadow({ mode: 'open' });
    this.view = new EditorView({
      root,
      parent: root,
      extensions: [
        lineNumbers(),
        history(),
        bracketMatching(),
        syntaxHighlighting(colors),
        keymap.of([...defaultKeymap, ...historyKeymap]),
        look,
        this.settings.of([]),
        EditorView.updateListener.of(({ docChanged, state, transactions }) => {
          const typed = !transactions.some((each) => each.annotation(Transaction.remote));
          if (docChanged && typed) onChange(state.doc.toString());
        }),
      ],
    });
  }

  setText(text: string): void {
    const { doc } = this.view.state;
    if (text === doc.toString()) return;
    this.view.dispatch({
      changes: { from: 0, to: doc.length, insert: text },
      annotations: [Transaction.remote.of(true), Transaction.addToHistory.of(false)],
    });
  }

  configure(label: string, interpreter: string): void {
    const mode = MODES.find(([name]) => interpreter.includes(name))?.[1] ?? shell;
    this.view.dispatch({
      effects: this.settings.reconfigure([
        StreamLanguage.define(mode),
        EditorView.contentAttributes.of({ 'aria-label': label }),
      ]),
    });
  }

  destroy(): void {
    this.view.destroy();
  }
}
