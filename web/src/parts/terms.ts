// The API's enumerations, in words.
import { messages } from '../lib/i18n';

export const states = messages({
  pending: ['Pending', '等待中'],
  running: ['Running', '运行中'],
  succeeded: ['Succeeded', '成功'],
  failed: ['Failed', '失败'],
  timed_out: ['Timed out', '超时'],
  cancelled: ['Cancelled', '已取消'],
  lost: ['Lost', '失联'],
  skipped: ['Skipped', '已跳过'],
  online: ['Online', '在线'],
  draining: ['Draining', '排空中'],
  drained: ['Drained', '已排空'],
  offline: ['Offline', '离线'],
  paused: ['Paused', '已暂停'],
  broken: ['Broken', '已损坏'],
  never_run: ['Never run', '从未运行'],
  delivered: ['Delivered', '已送达'],
  finished: ['Finished', '已结束'],
  queued: ['Queued', '排队中'],
  maintenance: ['Maintenance', '维护中'],
  running_out: ['Running out', '即将用尽'],
});

/** Why a run waits, or was skipped. */
export const reasons = messages({
  delayed: ['Not due yet', '未到时间'],
  overlap: ['Earlier runs are going', '之前的运行尚未结束'],
  no_slot: ['No free slot', '没有空闲槽位'],
  no_executor: ['No executor', '没有可用的执行器'],
  pool: ['A pool is at its limit', '资源池已达上限'],
  flows: ['Earlier flows are going', '之前的工作流尚未结束'],
  backoff: ['Backing off', '等待重试'],
  paused: ['The job is paused', '任务已暂停'],
  overload: ['The group is overloaded', '分组过载'],
  broken: ['The job is broken', '任务已损坏'],
  expired: ['Expired', '已过期'],
  misfire: ['Missed', '错过了触发'],
  folded: ['Folded into another fire', '已并入另一次触发'],
  queue_full: ['The queue is full', '队列已满'],
  job_changed: ['The job was changed', '任务已被修改'],
  upstream: ['An upstream condition was not met', '未满足上游条件'],
  restored: ['Restored from a backup', '已从备份恢复'],
  maintenance: ['The group is in maintenance', '分组正在维护'],
  backfill: ['Other dates of its backfill are going', '同一补跑的其他日期尚未结束'],
  items: ['Its list is being read', '正在读取列表'],
});

export const routes = messages({
  consistent_hash: ['Consistent hash', '一致性哈希'],
  round_robin: ['Round robin', '轮询'],
  random: ['Random', '随机'],
  first: ['First', '第一个'],
  last: ['Last', '最后一个'],
  least_frequently_used: ['Least frequently used', '最不经常使用'],
  least_recently_used: ['Least recently used', '最近最久未使用'],
  least_loaded: ['Least loaded', '最低负载'],
  failover: ['Failover', '故障转移'],
  busyover: ['Busyover', '忙碌转移'],
  broadcast: ['Broadcast', '分片广播'],
});

export const triggers = messages({
  schedule: ['Schedule', '定时'],
  manual: ['Manual', '手动'],
  flow: ['Flow', '工作流'],
  backfill: ['Backfill', '补跑'],
  rerun: ['Rerun', '重跑'],
});

export const overlaps = messages({
  queue: ['Queue behind it', '排队等待'],
  skip: ['Skip the new fire', '跳过新的触发'],
  replace: ['Replace it', '覆盖之前的运行'],
  allow: ['Run alongside it', '允许并行'],
});

export const misfires = messages({
  run_once: ['Run once', '补跑一次'],
  skip: ['Skip them', '全部跳过'],
  run_all: ['Run them all', '全部补跑'],
});

export const conditions = messages({
  success: ['on success', '成功时'],
  failure: ['on failure', '失败时'],
  always: ['always', '总是'],
});

export const joins = messages({
  flow: ['All of them that are in the flow', '同一工作流中的全部上游'],
  any: ['Any of them that are in the flow', '同一工作流中的任一上游'],
  all: ['All of them, in whichever flow', '全部上游，不限工作流'],
});

export const holidayRules = messages({
  skip: ['Skip the fire', '跳过本次触发'],
  next: ['Move it to the next working day', '顺延到下一个工作日'],
  previous: ['Move it to the previous working day', '提前到上一个工作日'],
});

export const roles = messages({
  viewer: ['Viewer', '查看者'],
  operator: ['Operator', '操作员'],
  administrator: ['Administrator', '管理员'],
});

export const alertEvents = messages({
  failed: ['Failed', '失败'],
  timed_out: ['Timed out', '超时'],
  lost: ['Lost', '失联'],
  recovered: ['Recovered', '已恢复'],
  running_too_long: ['Running too long', '运行过久'],
  skipped: ['Skipped or unable to start', '被跳过或无法启动'],
  no_success: ['No recent success', '长时间未成功'],
  broken: ['Job broken', '任务损坏'],
  backlog_too_old: ['Backlog too old', '积压过久'],
  late: ['Late', '未按时完成'],
  executor_offline: ['Executor offline', '执行器离线'],
  no_executors: ['No executors', '没有执行器'],
  calendar_ending: ['Calendar running out', '日历即将用尽'],
});
