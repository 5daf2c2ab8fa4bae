import { formatCount } from '../../lib/format';
import { messages, plural } from '../../lib/i18n';

export const t = messages({
  subtitle: [
    'Which executor each job goes to, and what would move if that changed.',
    '查看每个任务分配到哪个执行器，以及执行器变动时哪些任务会迁移。',
  ],
  noGroups: ['There are no groups yet', '还没有分组'],
  noMembers: ['No executor is online in this group', '该分组没有在线的执行器'],
  ring: ['The ring', '哈希环'],
  view: ['View', '视图'],
  shares: ['Shares', '份额'],
  points: ['Points', '虚拟节点'],
  hashedJobs: ['hashed jobs', '个哈希任务'],
  wouldLeave: ['would leave', '将离开'],
  movedCaption: ['Outlined jobs would move.', '带描边的任务将迁移。'],
  wouldMove: ['would move', '个任务将迁移'],
  jobCount: [(n: number) => plural(n, 'job'), (n: number) => `${formatCount(n)} 个任务`],
  onExecutors: [
    (n: number) => `on ${plural(n, 'executor')}`,
    (n: number) => `分布于 ${n} 个执行器`,
  ],
  ofJobs: [(n: number) => `of ${plural(n, 'job')}`, (n: number) => `共 ${formatCount(n)} 个`],
  ofKeys: [(share: string) => `${share} of keys`, (share: string) => `占键空间 ${share}`],
  sharesCaption: [
    'An arc is the share of all keys that an executor owns, gathered in one place. A dot is a job.',
    '每段弧表示一个执行器拥有的键空间份额（已合并到一处），每个圆点是一个任务。',
  ],
  crowdCaption: [
    'An arc is the share of all keys that an executor owns. Its bar is its jobs, and the dashed circle their mean.',
    '每段弧表示一个执行器拥有的键空间份额，柱长是其任务数，虚线圆为平均值。',
  ],
  oneProbeCaption: [
    'A dot is a job at its hash. It belongs to the next point clockwise.',
    '圆点是位于其哈希值处的任务，归属于顺时针方向的下一个虚拟节点。',
  ],
  probesCaption: [
    (n: number) =>
      `Each job is hashed to ${n} places, and the one closest before a point wins. Its dot is there. So the gaps between points are not shares.`,
    (n: number) =>
      `每个任务被哈希到 ${n} 个位置，距下一个虚拟节点最近者胜出，圆点即在该处。因此节点间距并不代表份额。`,
  ],
  somePoints: [
    (shown: number, of: number) => `${formatCount(shown)} of ${plural(of, 'point')} are drawn.`,
    (shown: number, of: number) =>
      `共 ${formatCount(of)} 个虚拟节点，显示其中 ${formatCount(shown)} 个。`,
  ],
  someJobs: [
    (shown: number, of: number) => `${formatCount(shown)} of ${plural(of, 'job')} are drawn.`,
    (shown: number, of: number) =>
      `共 ${formatCount(of)} 个任务，显示其中 ${formatCount(shown)} 个。`,
  ],
  capped: [
    (factor: number) => `A job walks on when its owner has ${factor} times its share.`,
    (factor: number) => `当执行器的任务数达到其份额的 ${factor} 倍时，任务将顺延到下一个执行器。`,
  ],
  balance: ['Jobs per executor', '各执行器的任务数'],
  jobsAndKeys: ['Jobs · share of keys', '任务数 · 键空间份额'],
  busiest: [
    (ratio: string) => `The busiest has ${ratio}× its fair share`,
    (ratio: string) => `最忙者为应得份额的 ${ratio} 倍`,
  ],
  mean: [(n: string) => `Mean, ${n} jobs`, (n: string) => `平均 ${n} 个任务`],
  weightedMean: ['Fair share, by weight', '按权重计算的应得份额'],
  unassigned: [
    (n: number) => `No executor can run ${plural(n, 'job')}.`,
    (n: number) => `有 ${formatCount(n)} 个任务没有可用的执行器。`,
  ],
  whatIf: ['What if…', '假设…'],
  newExecutor: ['New executor', '新执行器'],
  joins: ['Preview joining', '预览加入'],
  leaves: ['…or one drains or leaves', '…或某个执行器排空、下线'],
  joining: [(id: string) => `${id} joins`, (id: string) => `${id} 加入`],
  leaving: [(id: string) => `${id} leaves`, (id: string) => `${id} 离开`],
  verdict: [
    (moved: number, of: number) => `${formatCount(moved)} of ${plural(of, 'job')} would move`,
    (moved: number, of: number) => `${formatCount(of)} 个任务中有 ${formatCount(moved)} 个将迁移`,
  ],
  previewOnly: ['Only a preview: it changes nothing.', '仅为预览，不会产生任何变更。'],
  reset: ['Back to now', '返回当前状态'],
  owners: ['Jobs and their executors', '任务及其执行器'],
  moving: ['Jobs that would move', '将迁移的任务'],
  find: ['Find a job', '查找任务'],
  now: ['Now', '当前'],
  then: ['Would go to', '将迁移到'],
  nextChoice: ['Next choice', '备选执行器'],
  nobody: ['None', '无'],
  noJobs: ['No job of this group uses consistent hashing', '该分组没有使用一致性哈希的任务'],
  noMoves: ['No job would move', '没有任务会迁移'],
  membership: ['Joins and leaves', '加入与离开'],
  membershipNote: ['Moves are worked out for today’s jobs.', '迁移情况按现有任务推算。'],
  noChanges: ['None since this scheduler took the lead', '当前主调度器接管以来没有变动'],
  joined: ['joined', '加入'],
  left: ['left', '离开'],
  moved: [
    (n: number) => `${plural(n, 'job')} moved`,
    (n: number) => `迁移了 ${formatCount(n)} 个任务`,
  ],
  andMore: [
    (n: number) => `and ${formatCount(n)} more`,
    (n: number) => `另有 ${formatCount(n)} 个`,
  ],
  otherRoutes: ['Other routes: where runs went', '其他路由策略：运行的实际去向'],
  ofLatestRuns: [
    (n: number) => `Among the group’s latest ${plural(n, 'run')}.`,
    (n: number) => `统计自该分组最近 ${formatCount(n)} 次运行。`,
  ],
  lookUp: ['Look up a key', '查询哈希键'],
  lookUpHint: [
    'Where a trigger with this key would go, leaving aside labels and the load cap.',
    '使用此哈希键的触发会分配到哪里（不考虑标签和负载上限）。',
  ],
});
