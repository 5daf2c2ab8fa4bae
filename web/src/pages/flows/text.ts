import { messages, plural } from '../../lib/i18n';

export const t = messages({
  subtitle: ['A fire of a job and everything downstream of it.', '一次任务触发及其全部下游任务。'],
  firstJob: ['First job', '起始任务'],
  steps: ['Steps', '步骤'],
  stepCount: [(n: number) => plural(n, 'step'), (n: number) => `${n} 个步骤`],
  noFlows: ['No flows yet', '还没有工作流'],
  noFlowsText: [
    'In the job editor, set a job to run after another.',
    '在任务编辑器中设置上游任务，即可组成工作流。',
  ],
  graph: ['Graph', '流程图'],
  tooLarge: [
    'This flow has too many steps to draw. The list has those that need attention first.',
    '步骤过多，无法绘图。下方列表优先显示需要关注的步骤。',
  ],
  hiddenJob: ['A job of another group', '其他分组的任务'],
  queued: [
    'This rerun waits for its turn, since only so many flows go at once.',
    '同时进行的工作流数量有限，本次重跑正在排队。',
  ],
  due: [(date: string) => `Due ${date}`, (date: string) => `计划日期 ${date}`],
  startedAt: [(time: string) => `started ${time}`, (time: string) => `开始于 ${time}`],
  noItems: ['The list is empty', '列表为空'],
  output: ['Output', '输出'],
  step: ['Step', '步骤'],
  allRuns: ['All runs', '全部运行'],
  failuresOf: [(job: string) => `Failures of ${job}`, (job: string) => `${job} 的失败项`],
  place: ['Number', '序号'],
  noneStarted: ['None of them had started', '均未开始运行'],
  cancel: ['Cancel flow', '取消工作流'],
  rerun: ['Rerun from the failed jobs', '从失败的任务重跑'],
});
