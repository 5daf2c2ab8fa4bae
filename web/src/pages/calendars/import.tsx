import { useState } from 'preact/hooks';
import { post } from '../../api/client';
import { Field } from '../../forms/field';
import { Notice } from '../../ui/notice';
import { messageOf } from '../../ui/toast';
import type { Dates } from './days';
import { t } from './text';

/** Spreadsheets also save lists in UTF-16, and in China in GBK. */
function decode(bytes: Uint8Array): string {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return new TextDecoder('utf-16le').decode(bytes);
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return new TextDecoder('utf-16be').decode(bytes);
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    return new TextDecoder('gb18030').decode(bytes);
  }
}

/** Has the scheduler read the dates in a file. */
export function ImportField({ onRead }: { onRead: (dates: Dates) => void }) {
  const [outcome, setOutcome] = useState<{ dates?: Dates; refusal?: string }>({});

  async function read(input: HTMLInputElement) {
    const file = input.files?.[0];
    if (!file) return;
    try {
      const text = decode(new Uint8Array(await file.arrayBuffer()));
      const dates = await post('/calendars/import', {}, { text }, { readOnly: true });
      setOutcome({ dates });
      onRead(dates);
    } catch (error) {
      setOutcome({ refusal: `${file.name}: ${messageOf(error)}` });
    }
    // Otherwise the same file, once mended, could not be chosen again.
    input.value = '';
  }

  const { dates, refusal } = outcome;
  return (
    <div class="stack tight">
      <Field name="file" label={t.file} hint={t.fileHint}>
        {(control) => (
          <input
            {...control}
            class="input"
            type="file"
            onChange={(event) => read(event.currentTarget)}
          />
        )}
      </Field>
      <div role="status">
        {dates && (
          <Notice tone="good">{t.imported(dates.holidays.length, dates.workdays.length)}</Notice>
        )}
      </div>
      {refusal && <Notice tone="bad">{refusal}</Notice>}
    </div>
  );
}
