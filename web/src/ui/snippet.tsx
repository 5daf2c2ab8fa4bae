import { Copy } from 'lucide-preact';
import { useRef } from 'preact/hooks';
import { Button } from './button';
import { common } from './text';
import { toast } from './toast';

/** Code or data, with a button that copies it. */
export function Snippet({ text }: { text: string }) {
  const block = useRef<HTMLPreElement>(null);

  async function copy() {
    // Browsers offer the clipboard only over HTTPS and on localhost.
    if (isSecureContext) {
      await navigator.clipboard.writeText(text);
    } else if (block.current) {
      getSelection()?.selectAllChildren(block.current);
      document.execCommand('copy');
    }
    toast(common.copied);
  }

  return (
    <div class="snippet">
      <pre ref={block} class="wrap" tabIndex={0}>
        {text}
      </pre>
      <Button kind="plain" icon={Copy} label={common.copy} onClick={copy} />
    </div>
  );
}
