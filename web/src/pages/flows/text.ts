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
  cancel: ['Cancel flow', '取消工作流'],
  rerun: ['Rerun from the failed jobs', '从失败的任务重跑'],
});
