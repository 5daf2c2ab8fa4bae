import { X } from 'lucide-preact';
import { Store, useStore } from '../lib/store';
import { Notice } from './notice';
import { common } from './text';

interface Toast {
  text: string;
  tone: 'good' | 'bad';
}

const toasts = new Store<Toast[]>([]);

const dismiss = (gone: Toast) => toasts.set(toasts.value.filter((each) => each !== gone));

export function toast(text: string, tone: Toast['tone'] = 'good'): void {
  const added = { text, tone };
  toasts.set([...toasts.value.slice(-3), added]);
  setTimeout(() => dismiss(added), tone === 'bad' ? 12_000 : 4000);
}

export const messageOf = (error: unknown) =>
  error instanceof Error ? error.message : String(error);

export const reportError = (error: unknown) => toast(messageOf(error), 'bad');

export function Toasts() {
  return (
    <div class="toasts stack tight" role="status">
      {useStore(toasts).map((each) => (
        <Notice
          key={each}
          tone={each.tone}
          action={
            <button
              class="button plain icon-only"
              aria-label={common.close}
              onClick={() => dismiss(each)}
            >
              <X />
            </button>
          }
        >
          {each.text}
        </Notice>
      ))}
    </div>
  );
}
