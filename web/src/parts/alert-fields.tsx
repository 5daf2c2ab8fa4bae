import { useAll } from '../api/query';
import type { Schemas } from '../api/types';
import { within, type Binding } from '../forms/draft';
import { OptionalList, TextField } from '../forms/inputs';
import { optionsOf, plainOptions } from '../ui/choice';
import { alertEvents } from './terms';
import { t } from './text';

/** The `alerts` of a job or a group. */
export function AlertFields(rules: Binding<Schemas['AlertRules']>) {
  const bind = within(rules);
  const known = useAll('/channels', {}, { every: 0 }).data?.map(({ name }) => name) ?? [];
  const channels = [...new Set([...known, ...(rules.value?.channels ?? [])])];
  const events = optionsOf(alertEvents);
  return (
    <>
      <OptionalList
        {...bind('channels')}
        label={t.channels}
        toggle={t.ownChannels}
        initial={[]}
        hint={channels.length === 0 ? t.noChannels : undefined}
        options={plainOptions(channels)}
      />
      <OptionalList
        {...bind('events')}
        label={t.events}
        toggle={t.ownEvents}
        initial={events.map(([event]) => event)}
        options={events}
      />
      <div class="fields">
        <TextField {...bind('running_longer_than')} label={t.longerThan} placeholder="30m" />
        <TextField {...bind('no_success_within')} label={t.noSuccess} placeholder="25h" />
        <TextField {...bind('late_after')} label={t.lateAfter} placeholder="2h" />
        <TextField {...bind('backlog_older_than')} label={t.backlogOlderThan} placeholder="15m" />
        <TextField {...bind('summary_every')} label={t.summaryEvery} placeholder="1h" />
      </div>
    </>
  );
}
