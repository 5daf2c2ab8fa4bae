import { after, test } from 'node:test';

import { startCluster } from '../support/cluster.js';
import { alertFor, failFor, startReceiver } from '../support/receivers.js';
import { launchChromium, visit } from './dashboard.js';

const browser = await launchChromium();
const cluster = await startCluster(undefined, ['alpha']);
after(() => Promise.all([browser.close(), cluster.close()]));

for (const [locale, alerts, resend] of [
  ['en-US', 'Alerts', 'Resend'],
  ['zh-CN', '告警', '重新发送'],
]) {
  test(`a failed alert is resent in ${locale}`, async (t) => {
    const { url } = await startReceiver(t, (_, index) => ({ status: index === 0 ? 404 : 200 }));
    await cluster.api.post('/channels', { name: locale, kind: 'webhook', url });
    await failFor(cluster, [locale]);
    await alertFor(cluster.api, locale, 'failed');

    await visit(browser, cluster.scheduler.url, { locale }, async (ui) => {
      await ui.link(alerts).click();
      await ui.button(resend).click();
      await alertFor(cluster.api, locale, 'delivered');
      await ui.button(resend).waitFor({ state: 'detached' });
    });
  });
}
