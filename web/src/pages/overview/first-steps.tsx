import { Check, Plus } from 'lucide-preact';
import type { ComponentChildren } from 'preact';
import { can } from '../../api/session';
import { classes } from '../../lib/classes';
import { href } from '../../lib/router';
import { useGroups } from '../../parts/filters';
import { GroupDialog } from '../../parts/group-dialog';
import { t as parts } from '../../parts/text';
import { executorCommand, schedulerUrl, shellWord } from '../../parts/commands';
import { Button } from '../../ui/button';
import { Card } from '../../ui/card';
import { openDialog } from '../../ui/dialog';
import { Snippet } from '../../ui/snippet';
import { t } from './text';

function jobCommand(group: string): string {
  const job = { name: 'hello', group, schedule: { every: '5s' }, task: { command: 'date' } };
  return [
    `curl ${shellWord(`${schedulerUrl()}/api/v1/jobs`)}`,
    `-H "Authorization: Bearer $ROTA_TOKEN" -H 'Content-Type: application/json'`,
    `-d ${shellWord(JSON.stringify(job))}`,
  ].join(' \\\n  ');
}

interface StepProps {
  number: number;
  done?: boolean;
  title: string;
  text: string;
  children: ComponentChildren;
}

function Step({ number, done, title, text, children }: StepProps) {
  return (
    <li class={classes('step', done && 'good')}>
      <span class="step-mark">{done ? <Check aria-label={t.done} role="img" /> : number}</span>
      <div class="grow stack tight">
        <h3>{title}</h3>
        <p class="muted">{text}</p>
        {!done && children}
      </div>
    </li>
  );
}

/** What an installation without jobs shows. */
export function FirstSteps(props: { group?: string; hasExecutor: boolean }) {
  const first = useGroups().data?.[0]?.name;
  const group = props.group ?? first ?? 'GROUP';
  return (
    <Card flush title={t.welcome}>
      <ol class="list">
        <Step number={1} done={first !== undefined} title={t.stepGroup} text={t.stepGroupText}>
          <div>
            <Button
              kind="primary"
              icon={Plus}
              disabled={!can('administrator')}
              onClick={() => openDialog(<GroupDialog />)}
            >
              {parts.newGroup}
            </Button>
          </div>
        </Step>
        <Step number={2} done={props.hasExecutor} title={t.stepExecutor} text={t.stepExecutorText}>
          <Snippet text={executorCommand(group)} />
        </Step>
        <Step number={3} title={t.stepJob} text={t.stepJobText}>
          <Snippet text={jobCommand(group)} />
          {first && can('operator', group) && (
            <div>
              <Button kind="primary" href={href('/jobs/new', { group })}>
                {t.openEditor}
              </Button>
            </div>
          )}
        </Step>
      </ol>
    </Card>
  );
}
