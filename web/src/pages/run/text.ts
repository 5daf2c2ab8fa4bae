import { formatCount } from '../../lib/format';
import { messages, plural } from '../../lib/i18n';

export const t = messages({
  cancel: ['Cancel run', '取消运行'],
  cancelItems: ['Cancel all items', '取消全部数据项'],
  stopAsked: ['Its executor will be asked to stop it', '将请求其执行器停止该运行'],
  release: ['Release', '释放'],
  held: [
    'It may still be going on its executor, so the job’s next run waits. Release it once you know that it has ended.',
    '它可能仍在执行器上运行，因此该任务的下一次运行会等待。确认其已结束后可释放。',
  ],
  stateOn: [
    (state: string, executor: string) => `${state} on ${executor}`,
    (state: string, executor: string) => `${state}（${executor}）`,
  ],
  stretch: [
    (n: number, last: string) => `It stands for ${plural(n, 'due time')}, up to ${last}.`,
    (n: number, last: string) => `此记录代表 ${formatCount(n)} 个计划时间，最晚至 ${last}。`,
  ],
  startsAt: [(time: string) => `It can start at ${time}`, (time: string) => `最早于 ${time} 开始`],
  seePool: ['See the pool', '查看资源池'],
  expires: ['Expires', '过期时间'],
  poolsHeld: ['Pools held', '占用的资源池'],
  timeline: ['Timeline', '时间线'],
  waited: ['Waited', '等待'],
  finished: ['Finished', '结束时间'],
  notBefore: ['Not before', '最早开始'],
  exitCode: ['Exit code', '退出码'],
  trigger: ['Trigger', '触发方式'],
  routing: ['Why there', '路由原因'],
  inputs: ['Inputs', '上游输出'],
  output: ['Output', '输出'],
  log: ['Log', '日志'],
  searchLog: ['Search the log', '搜索日志'],
  previousMatch: ['Previous match', '上一个匹配'],
  nextMatch: ['Next match', '下一个匹配'],
  follow: ['Follow', '跟随'],
  noOutput: ['No output.', '没有输出。'],
  noOutputYet: ['No output yet.', '暂无输出。'],
  tailOnly: [
    (size: string) => `This is the end of a log of ${size}.`,
    (size: string) => `日志共 ${size}，当前仅显示末尾部分。`,
  ],
  loadAll: ['Load all of it', '加载全部'],
  loadingLog: [(part: string) => `Loading, ${part}`, (part: string) => `加载中，${part}`],
});
