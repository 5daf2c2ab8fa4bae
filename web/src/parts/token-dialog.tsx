import { Notice } from '../ui/notice';
import { CloseButton, Dialog } from '../ui/dialog';
import { Snippet } from '../ui/snippet';
import { executorCommand } from './commands';
import { t } from './text';

/** Shows a new token, once. With `group`, it is an executor token. */
export function TokenDialog(props: { title: string; token?: string; group?: string }) {
  const { title, token = '', group } = props;
  return (
    <Dialog title={title}>
      <Notice tone="warn">{t.shownOnce}</Notice>
      <Snippet text={token} />
      {group && (
        <div class="stack tight">
          <p class="muted">{t.startExecutor}</p>
          <Snippet text={executorCommand(group, token)} />
        </div>
      )}
      <CloseButton />
    </Dialog>
  );
}
