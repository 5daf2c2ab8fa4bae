import { formatCount } from '../../lib/format';
import { messages, plural } from '../../lib/i18n';

export const t = messages({
  subtitle: [
    'The due times of a past range, each fired with its whole flow.',
    '对过去一段时间内的每个计划时间，重新触发整个工作流。',
  ],
  none: ['No backfills yet', '还没有补跑'],
  noneText: [
    'Choose Backfill in the menu of a scheduled job.',
    '在定时任务的菜单中选择“补跑”即可开始。',
  ],
  range: ['Range', '时间范围'],
  actor: ['Started by', '发起人'],
  title: [(job: string) => `Backfill of ${job}`, (job: string) => `补跑 ${job}`],
  dialogText: [
    'Fires each due time in a past range, up to 20,000, with everything downstream.',
    '对过去一段时间内的每个计划时间触发一次（含全部下游任务），最多 20,000 次。',
  ],
  days: ['Whole days', '按整天'],
  times: ['Exact times', '按具体时间'],
  daysHint: [
    (zone: string) => `Both days count, in the schedule’s zone, ${zone}.`,
    (zone: string) => `包含首尾两天，按调度计划的时区 ${zone}。`,
  ],
  timesHint: ['In your own time zone.', '按本地时区。'],
  concurrency: ['Dates at once', '同时补跑的日期数'],
  concurrencyHint: [
    'Each with its whole flow. The jobs’ own limits hold too.',
    '每个日期包含整个工作流。各任务自身的限制仍然有效。',
  ],
  noLimit: ['No limit', '不限'],
  wouldFire: [
    (n: number, zone: string) => `${plural(n, 'due time')} in ${zone}`,
    (n: number, zone: string) => `共 ${formatCount(n)} 个计划时间（${zone}）`,
  ],
  first: ['First', '最早'],
  last: ['Last', '最晚'],
  start: ['Start backfill', '开始补跑'],
  atOnce: [(n: number) => `${formatCount(n)} at once`, (n: number) => `同时 ${formatCount(n)} 个`],
  startedBy: [(actor: string) => `started by ${actor}`, (actor: string) => `由 ${actor} 发起`],
  cancel: ['Cancel backfill', '取消补跑'],
  cancelTitle: [
    (n: number) => `Cancel ${plural(n, 'date')}?`,
    (n: number) => `取消 ${formatCount(n)} 个日期？`,
  ],
  cancelText: [
    'Dates that are going are stopped, and the rest do not start. They can be rerun later.',
    '进行中的日期将被停止，其余的不再开始。之后仍可重跑。',
  ],
  rerunFailed: ['Rerun the failed dates', '重跑失败的日期'],
  rerunCancelled: ['Rerun the cancelled dates', '重跑已取消的日期'],
  rerunBoth: ['Rerun failed and cancelled dates', '重跑失败和已取消的日期'],
  rerunning: [
    (n: number) => `Rerunning ${plural(n, 'date')}`,
    (n: number) => `正在重跑 ${formatCount(n)} 个日期`,
  ],
  grid: ['Dates and steps', '日期与步骤'],
  step: ['Step', '步骤'],
  noRecord: ['Not started, or no record', '未开始或没有记录'],
  hiddenJob: ['A job of another group', '其他分组的任务'],
  stepsOmitted: [
    (n: number) => `These are the first ${n} steps. A date’s flow has them all.`,
    (n: number) => `仅显示前 ${n} 个步骤，完整步骤见各日期的工作流。`,
  ],
});
