import type { Pool } from '../../api/types';
import { formatCount } from '../../lib/format';
import { messages } from '../../lib/i18n';
import { common } from '../../ui/text';

export const t = messages({
  subtitle: [
    'Limits that jobs share across all executors: how many runs at once, and how fast they start.',
    '多个任务跨执行器共享的限额：同时运行的数量，以及启动的速率。',
  ],
  none: ['No pools yet', '还没有资源池'],
  noneText: [
    'A pool keeps jobs from overwhelming what they share, such as a database or an API.',
    '资源池可防止任务压垮它们共用的资源，例如数据库或 API。',
  ],
  newPool: ['New pool', '新建资源池'],
  editPool: [(name: string) => `Edit ${name}`, (name: string) => `编辑 ${name}`],
  slots: ['Slots', '槽位'],
  slotsHint: [
    'How many runs at once. 0 holds them all. A pool needs slots, a rate or both.',
    '同时运行的数量，0 表示全部暂缓。槽位和速率至少设置一项。',
  ],
  noLimit: ['No limit', '不限'],
  use: ['Use', '用量'],
  atOnce: ['at once', '同时运行'],
  starts: ['Most starts', '最多启动次数'],
  per: ['In any span of', '每段时长'],
  ownGroups: ['Only for some groups', '仅限部分分组'],
  groups: ['Groups', '分组'],
  noGroups: ['None', '无'],
  inUse: ['Slots in use', '已用槽位'],
  recentStarts: ['Recent starts', '最近启动次数'],
  inLine: ['In line', '排队中'],
  inLineNote: ['plus any backlogs', '积压中可能还有更多'],
  of: [(n: number) => `of ${formatCount(n)}`, (n: number) => `共 ${formatCount(n)} 个`],
  ofRate: [
    (n: number, per: string) => `of ${formatCount(n)} in ${per}`,
    (n: number, per: string) => `每 ${per} 最多 ${formatCount(n)} 次`,
  ],
  span: [(per: string) => `in ${per}`, (per: string) => `每 ${per}`],
  holders: ['Holding a slot', '占用槽位的运行'],
  noHolders: ['No run holds a slot', '没有运行占用槽位'],
  waiters: ['Waiting for it', '等待该资源池的运行'],
  noWaiters: ['No run is waiting', '没有运行在等待'],
  users: ['Jobs that use it', '使用它的任务'],
  noUsers: ['No job uses it', '没有任务使用它'],
  unlisted: [
    (n: number) => `${formatCount(n)} more, further down or in groups that you cannot see`,
    (n: number) => `另有 ${formatCount(n)} 项排在更后面，或属于您无权查看的分组`,
  ],
});

export const groupsOf = ({ groups }: Pool) =>
  groups ? groups.join(', ') || t.noGroups : common.allGroups;
