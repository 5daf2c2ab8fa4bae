import { useEffect, useState } from 'preact/hooks';
import { request, urlOf } from '../../api/client';
import { paused } from '../../lib/live';
import { LogText } from './log-text';

const TAIL_BYTES = 500_000;
const PIECE_BYTES = 2_000_000;
const FOLLOW_MS = 500;
const RETRY_MS = 3000;

export interface Log {
  text: LogText;
  /** The bytes that `text` covers, and the size of the whole. */
  start: number;
  end: number;
  size: number;
  /** The run has finished, and its last byte is here. */
  complete: boolean;
}

const sleep = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));

async function readOn(id: number, whole: boolean, log?: Log): Promise<Log> {
  const place = log || whole ? { offset: log?.end ?? 0, limit: PIECE_BYTES } : { tail: TAIL_BYTES };
  const response = await request(urlOf('/runs/{id}/log', { id, ...place }));
  const header = (name: string) => response.headers.get(`X-Log-${name}`);
  const text = log?.text ?? new LogText();
  text.append(await response.text());
  const [end, size] = [Number(header('Next-Offset')), Number(header('Size'))];
  const complete = header('Complete') === 'true' && (end >= size || end === log?.end);
  return { text, start: log?.start ?? Number(header('Offset')), end, size, complete };
}

/** Reads the end of a run's log, or with `whole` all of it, and follows it as it grows. */
export function useLog(id: number, whole: boolean): { log?: Log; error?: unknown } {
  const [state, setState] = useState<{ log?: Log; error?: unknown }>({});

  useEffect(() => {
    let stopped = false;
    async function follow() {
      for (let log: Log | undefined; !stopped && !log?.complete; ) {
        const before = log?.end;
        try {
          log = await readOn(id, whole, log);
          if (!stopped) setState({ log });
          if (log.end < log.size && log.end !== before) continue;
          do await sleep(FOLLOW_MS);
          while (!stopped && (paused.value || document.hidden));
        } catch (error) {
          if (!stopped) setState({ log, error });
          await sleep(RETRY_MS);
        }
      }
    }
    void follow();
    return () => {
      stopped = true;
    };
  }, [id, whole]);

  return state;
}
