import type { ComponentChildren, VNode } from 'preact';
import { useId, useLayoutEffect, useRef } from 'preact/hooks';
import { Form, type FormProps } from '../forms/form';
import { address } from '../lib/router';
import { Store, useStore } from '../lib/store';
import { Button } from './button';
import { common } from './text';

/** One dialog is open at a time. */
const current = new Store<VNode | null>(null);

/** Gets the focus back, also when one dialog has led to another. */
let opener: Element | null = null;

export function openDialog(dialog: VNode): void {
  if (!current.value) opener = document.activeElement;
  current.set(dialog);
}

export const closeDialog = () => current.set(null);
address.subscribe(closeDialog);

export const DialogHost = () => useStore(current);

export function Dialog({ title, children }: { title: string; children: ComponentChildren }) {
  const element = useRef<HTMLDialogElement>(null);
  const heading = useId();
  useLayoutEffect(() => {
    element.current?.showModal();
    return () => queueMicrotask(() => opener instanceof HTMLElement && opener.focus());
  }, []);
  return (
    <dialog ref={element} aria-labelledby={heading} onClose={closeDialog}>
      <div class="stack">
        <h2 id={heading}>{title}</h2>
        {children}
      </div>
    </dialog>
  );
}

export const CloseButton = () => (
  <div class="row form-actions">
    <Button onClick={closeDialog}>{common.close}</Button>
  </div>
);

/** It closes once `onSubmit` succeeds, unless that opened another dialog in its place. */
export function FormDialog({ title, onSubmit, ...form }: FormProps & { title: string }) {
  async function submit() {
    const own = current.value;
    await onSubmit();
    if (current.value === own) closeDialog();
  }
  return (
    <Dialog title={title}>
      <Form {...form} onSubmit={submit} onCancel={closeDialog} />
    </Dialog>
  );
}

interface Question {
  title: string;
  text: string;
  action: string;
  onConfirm: () => Promise<unknown>;
}

/** Asks before something that cannot be taken back. */
export function confirmThen({ title, text, action, onConfirm }: Question): void {
  openDialog(
    <FormDialog title={title} action={action} destructive onSubmit={onConfirm}>
      <p class="muted">{text}</p>
    </FormDialog>,
  );
}

export function confirmDelete(
  name: string,
  onConfirm: Question['onConfirm'],
  text = common.forGood,
) {
  confirmThen({ title: common.deleteTitle(name), text, action: common.delete, onConfirm });
}
