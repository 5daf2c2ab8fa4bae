import { Ellipsis } from 'lucide-preact';
import type { ComponentChildren } from 'preact';
import { useId, useRef } from 'preact/hooks';
import { common } from './text';

const WIDTH = 200;

/** Buttons that are needed less often, behind one. */
export function Menu({ children }: { children: ComponentChildren }) {
  const id = useId();
  const list = useRef<HTMLDivElement>(null);

  function placeUnder({ currentTarget }: { currentTarget: HTMLElement }) {
    const { right, bottom } = currentTarget.getBoundingClientRect();
    list.current?.style.setProperty(
      'inset',
      `${bottom + scrollY + 4}px auto auto ${Math.max(8, right - WIDTH)}px`,
    );
  }

  return (
    <>
      <button
        class="button icon-only"
        aria-label={common.more}
        title={common.more}
        popovertarget={id}
        onClick={placeUnder}
      >
        <Ellipsis />
      </button>
      <div
        ref={list}
        id={id}
        class="menu card"
        popover="auto"
        style={{ width: `${WIDTH}px` }}
        onClick={() => list.current?.hidePopover()}
      >
        {children}
      </div>
    </>
  );
}
