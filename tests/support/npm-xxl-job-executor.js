// The npm package `xxl-job` as a program: node npm-xxl-job-executor.js ADMIN_URL PORT APP TOKEN
import { setTimeout as delay } from 'node:timers/promises';
import express from 'express';
import { createXxlJobExecutor } from 'xxl-job';

const [scheduleCenterUrl, port, executorKey, accessToken] = process.argv.slice(2);

const handlers = {
  async greet(logger, request, params) {
    logger.info(`hello ${params}`);
    return `shard ${request.broadcastIndex} of ${request.broadcastTotal}`;
  },
  async fail() {
    throw new Error('out of stock');
  },
  async hold(logger) {
    logger.info('holding');
    await delay(600_000);
  },
};

const app = express().use(express.json());
const executor = createXxlJobExecutor({
  app,
  scheduleCenterUrl,
  executorKey,
  accessToken,
  ip: '127.0.0.1',
  port,
  logStorage: 'local',
  jobHandlers: new Map(Object.entries(handlers)),
});
app.listen(port, '127.0.0.1', () => executor.initialization());
