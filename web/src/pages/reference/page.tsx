import { Download } from 'lucide-preact';
import { getJson, urlOf } from '../../api/client';
import { useLoad } from '../../api/query';
import { useParams } from '../../lib/router';
import { NoMatch, SearchFilter } from '../../parts/filters';
import { Button } from '../../ui/button';
import { Card } from '../../ui/card';
import { Page } from '../../ui/page';
import { Loaded } from '../../ui/states';
import { common } from '../../ui/text';
import { operationsOf, type Description } from './openapi';
import { OperationItem, prose } from './operation';
import { t } from './text';

const URL = urlOf('/openapi.json');

function Operations({ api }: { api: Description }) {
  const q = (useParams().q ?? '').toLowerCase();
  const matches = operationsOf(api).filter(({ method, path, summary }) =>
    `${method} ${path} ${summary}`.toLowerCase().includes(q),
  );
  if (matches.length === 0) return <NoMatch />;
  return api.tags.map(({ name, description }) => {
    const tagged = matches.filter(({ tags }) => tags?.includes(name));
    if (tagged.length === 0) return null;
    return (
      <Card
        key={name}
        flush
        title={name}
        actions={<span class="muted small">{prose(description)}</span>}
      >
        <ul class="list" lang="en">
          {tagged.map((each) => (
            <OperationItem key={each.method + each.path} api={api} operation={each} />
          ))}
        </ul>
      </Card>
    );
  });
}

export function ReferencePage() {
  const query = useLoad(URL, () => getJson<Description>(URL), { every: 0 });
  const download = (
    <Button icon={Download} href={URL} download="openapi.json">
      openapi.json
    </Button>
  );
  return (
    <Page title={common.reference} subtitle={t.subtitle} actions={download}>
      <div class="row">
        <SearchFilter label={t.search} />
      </div>
      <Loaded query={query}>{(api) => <Operations api={api} />}</Loaded>
    </Page>
  );
}
