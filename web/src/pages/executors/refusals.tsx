import { useQuery } from '../../api/query';
import { can } from '../../api/session';
import { Card } from '../../ui/card';
import { Table } from '../../ui/table';
import { common } from '../../ui/text';
import { When } from '../../ui/time';
import { t } from './text';

export function Refusals() {
  const refusals = useQuery('/xxl-job/refusals', can('administrator') ? {} : null).data?.items;
  if (!refusals?.length) return null;
  return (
    <Card flush title={t.refused}>
      <Table
        label={t.refused}
        rows={refusals}
        rowKey={({ app, address }) => `${app} ${address}`}
        columns={[
          { title: t.app, cell: ({ app }) => <span class="name clip">{app}</span> },
          {
            title: t.address,
            cell: ({ address, peer }) => (
              <span class="clip" title={peer}>
                {address}
              </span>
            ),
          },
          { title: t.cause, class: 'prose warn toned', cell: ({ cause }) => cause },
          { title: t.tries, class: 'minor end', cell: ({ count }) => count },
          { title: common.time, class: 'minor end', cell: (each) => <When time={each.last_at} /> },
        ]}
      />
    </Card>
  );
}
