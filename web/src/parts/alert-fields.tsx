import { useAll } from '../api/query';
import type { Schemas } from '../api/types';
import { within, type Binding } from '../forms/draft';
import { Checkbox, CheckList, TextField } from '../forms/inputs';
import { optionsOf, plainOptions, type Options } from '../ui/choice';
import { alertEvents } from './terms';
import { t } from './text';

interface OverrideProps<Value extends string> extends Binding<Value[]> {
  label: string;
  toggle: string;
  hint?: string;
  /** What is ticked at first. */
  initial: Value[];
  options: Options<Value>;
}

/** A list that is inherited while absent. An empty one is a choice: none. */
function Override<Value extends string>({ toggle, initial, ...list }: OverrideProps<Value>) {
  const own = list.value !== undefined;
  return (
    <>
      <Checkbox
        label={toggle}
        value={own}
        onChange={(on) => list.onChange(on ? initial : undefined)}
      />
      {own && <CheckList {...list} />}
    </>
  );
}

/** The `alerts` of a job or a group. */
export function AlertFields(rules: Binding<Schemas['AlertRules']>) {
  const bind = within(rules);
  const known = useAll('/channels', {}, { every: 0 }).data?.map(({ name }) => name) ?? [];
  const channels = [...new Set([...known, ...(rules.value?.channels ?? [])])];
  const events = optionsOf(alertEvents);
  return (
    <>
      <Override
        {...bind('channels')}
        label={t.channels}
        toggle={t.ownChannels}
        initial={[]}
        hint={channels.length === 0 ? t.noChannels : undefined}
        options={plainOptions(channels)}
      />
      <Override
        {...bind('events')}
        label={t.events}
        toggle={t.ownEvents}
        initial={events.map(([event]) => event)}
        options={events}
      />
      <div class="fields narrow">
        <TextField {...bind('running_longer_than')} label={t.longerThan} placeholder="30m" />
        <TextField {...bind('no_success_within')} label={t.noSuccess} placeholder="25h" />
        <TextField {...bind('summary_every')} label={t.summaryEvery} placeholder="1h" />
      </div>
    </>
  );
}
