import { Send } from 'lucide-preact';
import { post, remove } from '../../api/client';
import { usePaged } from '../../api/query';
import { Button } from '../../ui/button';
import { common } from '../../ui/text';
import { toast } from '../../ui/toast';
import { ChannelDialog } from './channel-dialog';
import { Collection } from '../../parts/collection';
import { channelKinds, t } from './text';

async function sendTest(name: string) {
  const { error } = await post('/channels/{name}/test', { name });
  toast(error ?? t.testDelivered, error ? 'bad' : 'good');
}

export function Channels() {
  return (
    <Collection
      title={t.channels}
      list={usePaged('/channels', {})}
      columns={[
        { title: t.kind, cell: ({ kind }) => channelKinds[kind] },
        {
          title: common.description,
          class: 'minor prose muted',
          cell: ({ description, to }) => description || to?.join(', '),
        },
      ]}
      create={{ label: t.newChannel, dialog: <ChannelDialog /> }}
      edit={(channel) => <ChannelDialog channel={channel} />}
      remove={{ run: (name) => remove('/channels/{name}', { name }) }}
      more={({ name }) => (
        <Button kind="plain" icon={Send} label={t.test} onClick={() => sendTest(name)} />
      )}
    />
  );
}
