import { Notice } from '../ui/notice';
import { CloseButton, Dialog } from '../ui/dialog';
import { Snippet } from '../ui/snippet';
import { t } from './text';

/** Where this dashboard is served, with any proxy's sub-path. */
export const schedulerUrl = () => new URL('.', location.href).href.replace(/\/$/, '');

export const shellWord = (text: string) =>
  /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;

export const executorCommand = (group: string, token = 'GROUP_TOKEN') =>
  `ROTA_TOKEN=${shellWord(token)} rota-executor \\\n` +
  `  --scheduler ${shellWord(schedulerUrl())} --group ${shellWord(group)}`;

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
