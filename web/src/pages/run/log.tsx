import { ChevronDown, ChevronsDown, ChevronUp, Download } from 'lucide-preact';
import { useMemo, useState } from 'preact/hooks';
import { urlOf } from '../../api/client';
import { formatBytes, formatCount, formatPercent } from '../../lib/format';
import { Button } from '../../ui/button';
import { Card } from '../../ui/card';
import { SearchBox } from '../../ui/choice';
import { Notice } from '../../ui/notice';
import { Loading } from '../../ui/states';
import { common } from '../../ui/text';
import { messageOf } from '../../ui/toast';
import { LogRows } from './log-rows';
import { MOST_MATCHES } from './log-text';
import { t } from './text';
import { useLog, type Log } from './use-log';

const isLoading = (log: Log) => log.end < log.size && !log.complete;

function Extent({ log, onLoadAll }: { log: Log; onLoadAll: () => void }) {
  if (isLoading(log)) return <>{t.loadingLog(formatPercent(log.end / log.size))}</>;
  if (log.start === 0) return <>{formatBytes(log.size)}</>;
  return (
    <div class="row pager">
      <span class="grow">{t.tailOnly(formatBytes(log.size))}</span>
      <Button onClick={onLoadAll}>{t.loadAll}</Button>
    </div>
  );
}

function MatchStepper(props: { count: number; index: number; onChange: (index: number) => void }) {
  const { count, index, onChange } = props;
  const step = (by: number) => () => onChange((index + by + count) % count);
  return (
    <span class="inline">
      <span class="muted small nowrap" role="status">
        {`${count && index + 1} / ${formatCount(count)}${count === MOST_MATCHES ? '+' : ''}`}
      </span>
      <Button icon={ChevronUp} label={t.previousMatch} disabled={!count} onClick={step(-1)} />
      <Button icon={ChevronDown} label={t.nextMatch} disabled={!count} onClick={step(1)} />
    </span>
  );
}

export function LogCard({ id }: { id: number }) {
  const [whole, setWhole] = useState(false);
  const [following, setFollowing] = useState(true);
  const [search, setSearch] = useState({ needle: '', index: 0 });
  const { needle, index } = search;
  const { log, error } = useLog(id, whole);
  // Searching once for each piece of a long log would take time quadratic in its size.
  const searched = log && (isLoading(log) ? log.text : log.end);
  const matches = useMemo(() => (needle && log ? log.text.search(needle) : []), [needle, searched]);

  function find(text: string) {
    setSearch({ needle: text, index: 0 });
    if (text) setFollowing(false);
    if (text && log?.start) setWhole(true);
  }

  const tools = (
    <>
      <SearchBox label={t.searchLog} value={needle} onChange={find} />
      {needle && (
        <MatchStepper
          count={matches.length}
          index={index}
          onChange={(to) => setSearch({ needle, index: to })}
        />
      )}
      <Button icon={ChevronsDown} pressed={following} onClick={() => setFollowing(!following)}>
        {t.follow}
      </Button>
      <Button
        icon={Download}
        label={common.download}
        href={urlOf('/runs/{id}/log', { id })}
        download={`run-${id}.log`}
      />
    </>
  );
  const hasRows = log !== undefined && log.text.rowCount > 0;
  return (
    <Card
      flush
      title={t.log}
      actions={hasRows && tools}
      foot={hasRows && <Extent log={log} onLoadAll={() => setWhole(true)} />}
    >
      {error !== undefined && <Notice tone="warn">{messageOf(error)}</Notice>}
      {!log && error === undefined && <Loading />}
      {log && !hasRows && (
        <p class="card-body muted">{log.complete ? t.noOutput : t.noOutputYet}</p>
      )}
      {hasRows && (
        <LogRows
          text={log.text}
          numbered={log.start === 0}
          needle={needle}
          target={following ? undefined : matches[index]}
          following={following}
          onFollow={setFollowing}
        />
      )}
    </Card>
  );
}
