import { can, canSomewhere } from '../../api/session';
import { href } from '../../lib/router';
import { Page, Tabs } from '../../ui/page';
import { common } from '../../ui/text';
import { Audit } from './audit';
import { Channels } from './channels';
import { Groups } from './groups';
import { System } from './system';
import { t } from './text';
import { Tokens } from './tokens';
import { Users } from './users';

const everyone = () => true;
const administrators = () => can('administrator');

const SECTIONS = [
  { id: 'groups', View: Groups, allowed: everyone },
  { id: 'users', View: Users, allowed: administrators },
  { id: 'tokens', View: Tokens, allowed: administrators },
  { id: 'channels', View: Channels, allowed: administrators },
  { id: 'audit', View: Audit, allowed: () => canSomewhere('administrator') },
  { id: 'system', View: System, allowed: everyone },
] as const;

export function SettingsPage(props: { id: string }) {
  const sections = SECTIONS.filter(({ allowed }) => allowed());
  const { id: current, View } = sections.find(({ id }) => id === props.id) ?? SECTIONS[0];
  const tabs = sections.map(({ id }) => ({ id, label: t[id], href: href(`/settings/${id}`) }));
  return (
    <Page title={common.settings}>
      <Tabs label={common.settings} current={current} tabs={tabs} />
      <View />
    </Page>
  );
}
