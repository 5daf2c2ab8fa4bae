import { remove } from '../api/client';
import { can } from '../api/session';
import type { Group } from '../api/types';
import { formatTime } from '../lib/format';
import { Button } from '../ui/button';
import { Notice } from '../ui/notice';
import { toast } from '../ui/toast';
import { t } from './text';

export const maintenanceWords = ({ status: { maintenance } }: Group) =>
  maintenance?.until ? t.nothingUntil(formatTime(maintenance.until)) : t.nothingUntilEnded;

export function EndMaintenance({ name }: { name: string }) {
  async function end() {
    await remove('/groups/{name}/maintenance', { name });
    toast(t.maintenanceEnded(name));
  }
  return can('operator', name) ? <Button onClick={end}>{t.endMaintenance}</Button> : null;
}

/** Says why nothing of a group starts, while that is so. */
export function MaintenanceNotice({ group }: { group?: Group }) {
  if (!group?.status.maintenance) return null;
  return (
    <Notice
      tone="warn"
      title={t.inMaintenance(group.name)}
      action={<EndMaintenance name={group.name} />}
    >
      <p>{maintenanceWords(group)}</p>
    </Notice>
  );
}
