import { post } from '../../api/client';
import { useQuery } from '../../api/query';
import { can } from '../../api/session';
import { useDraft } from '../../forms/draft';
import { NumberField } from '../../forms/inputs';
import { formatTime } from '../../lib/format';
import { Button } from '../../ui/button';
import { Card, Facts } from '../../ui/card';
import { FormDialog, openDialog } from '../../ui/dialog';
import { Loaded } from '../../ui/states';
import { t } from './text';

const DATABASES = { sqlite: 'SQLite', postgresql: 'PostgreSQL' };

function RaiseIdsDialog() {
  const { value, bind } = useDraft({ floor: 0 });
  return (
    <FormDialog
      title={t.raiseIds}
      action={t.raiseIds}
      onSubmit={() => post('/cluster/raise-run-ids', {}, value)}
    >
      <NumberField {...bind('floor')} label={t.floor} hint={t.floorHint} required />
    </FormDialog>
  );
}

export function System() {
  const raise = <Button onClick={() => openDialog(<RaiseIdsDialog />)}>{t.raiseIds}</Button>;
  return (
    <Card title={t.system} actions={can('administrator') && raise}>
      <Loaded query={useQuery('/cluster')}>
        {(cluster) => (
          <Facts
            items={[
              [t.version, cluster.version],
              [t.database, DATABASES[cluster.database]],
              [t.leader, cluster.leader.url],
              [t.epoch, cluster.leader.epoch],
              [t.installation, <code>{cluster.installation}</code>],
              [t.clock, formatTime(cluster.now)],
              [
                t.licences,
                <a class="link" href="licences.txt">
                  licences.txt
                </a>,
              ],
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}
