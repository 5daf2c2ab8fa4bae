import { useAll } from '../../api/query';
import {
  Checkbox,
  CheckList,
  NumberField,
  SelectField,
  SizeField,
  TextField,
} from '../../forms/inputs';
import { MapField } from '../../forms/rows';
import { AlertFields } from '../../parts/alert-fields';
import { misfires, overlaps, routes } from '../../parts/terms';
import { t as parts } from '../../parts/text';
import { WaitingFields } from '../../parts/waiting-fields';
import { Fold } from '../../ui/card';
import { optionsOf, plainOptions } from '../../ui/choice';
import { common } from '../../ui/text';
import type { JobDraft } from './task';
import { t } from './text';
import { FanOut, Workflow } from './workflow';

const ENCODINGS = ['GBK', 'GB18030', 'Big5', 'Shift_JIS', 'EUC-KR', 'Latin1'];

function Policies({ bind }: JobDraft) {
  const scopes = optionsOf({ group: t.inGroup, executor: t.perExecutor });
  return (
    <Fold title={t.policies} summary={t.policiesSummary}>
      <div class="fields">
        <SelectField {...bind('overlap')} label={t.overlap} options={optionsOf(overlaps)} />
        <SelectField {...bind('overlap_scope')} label={t.overlapScope} options={scopes} />
        <NumberField
          {...bind('concurrency')}
          label={t.concurrency}
          hint={t.concurrencyHint}
          placeholder="1"
        />
      </div>
      <div class="fields">
        <NumberField
          {...bind('max_queued')}
          label={t.maxQueued}
          hint={t.maxQueuedHint}
          placeholder="100"
        />
        <SelectField {...bind('misfire')} label={t.misfire} options={optionsOf(misfires)} />
        <TextField {...bind('misfire_grace')} label={t.misfireGrace} placeholder="10s" />
      </div>
      <div class="fields">
        <TextField
          {...bind('timeout')}
          label={t.timeout}
          placeholder={t.none}
          hint={t.durationHint}
        />
        <NumberField {...bind('retry.max')} label={t.retries} placeholder="0" />
        <TextField {...bind('retry.backoff')} label={t.backoff} placeholder="10s" />
      </div>
      <Checkbox {...bind('retry.on_lost')} label={t.onLost} />
    </Fold>
  );
}

function Waiting({ bind, value }: JobDraft) {
  const open = (useAll('/pools', {}, { every: 0 }).data ?? [])
    .filter(({ groups }) => groups?.includes(value.group) ?? true)
    .map(({ name }) => name);
  const pools = [...new Set([...open, ...(value.pools ?? [])])];
  return (
    <Fold title={t.waiting} summary={value.pools?.join(', ') || t.waitingSummary}>
      <WaitingFields priority={bind('priority')} expiry={bind('expires_after')} />
      <CheckList
        {...bind('pools')}
        label={common.pools}
        hint={pools.length > 0 ? t.poolsHint : t.noPools}
        options={plainOptions(pools)}
      />
    </Fold>
  );
}

function Resources({ bind }: JobDraft) {
  return (
    <Fold title={t.resources} summary={t.resourcesSummary}>
      <p class="muted small">{t.resourcesText}</p>
      <div class="fields">
        <SizeField
          {...bind('limits.memory')}
          label={parts.memoryLimit}
          hint={t.memoryHint}
          placeholder={t.none}
        />
        <NumberField
          {...bind('limits.cpus')}
          label={parts.cpuLimit}
          hint={t.cpusHint}
          placeholder={t.none}
        />
        <NumberField
          {...bind('limits.processes')}
          label={parts.processLimit}
          hint={t.processesHint}
          placeholder={t.none}
        />
      </div>
    </Fold>
  );
}

/** The settings that most jobs leave alone. */
export function Advanced(draft: JobDraft) {
  const { bind, value } = draft;
  return (
    <div class="stack tight">
      <Fold title={t.routing} summary={routes[value.route ?? 'consistent_hash']}>
        <div class="fields">
          <SelectField {...bind('route')} label={common.route} options={optionsOf(routes)} />
          <TextField
            {...bind('hash_key')}
            label={common.hashKey}
            hint={t.hashKeyHint}
            placeholder={t.jobId}
            mono
          />
        </div>
        <MapField {...bind('executor_labels')} label={t.executorLabels} />
      </Fold>
      <Policies {...draft} />
      <Waiting {...draft} />
      <Workflow {...draft} />
      <FanOut {...draft} />
      <Fold title={t.environment} summary={t.environmentSummary}>
        <MapField {...bind('env')} label={t.env} />
        <MapField {...bind('secrets.env')} label={t.secretEnv} hint={t.secretHint} secret />
        <div class="fields">
          <TextField {...bind('workdir')} label={t.workdir} mono />
          <TextField {...bind('user')} label={t.user} mono />
          <TextField
            {...bind('log_encoding')}
            label={parts.logEncoding}
            hint={t.encodingHint}
            placeholder="UTF-8"
            suggestions={ENCODINGS}
            mono
          />
        </div>
      </Fold>
      <Resources {...draft} />
      <Fold title={common.alerts} summary={value.alerts?.channels?.join(', ') || t.alertsSummary}>
        <AlertFields {...bind('alerts')} />
      </Fold>
      <Fold title={t.about} summary={value.owner || t.aboutSummary}>
        <TextField {...bind('owner')} label={t.owner} />
        <MapField {...bind('labels')} label={common.labels} />
      </Fold>
    </div>
  );
}
