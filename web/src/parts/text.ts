import { formatCount } from '../lib/format';
import { messages, plural } from '../lib/i18n';

export const t = messages({
  manual: ['Manual', '手动触发'],
  every: [(span: string) => `Every ${span}`, (span: string) => `每 ${span}`],
  delay: [
    (span: string) => `${span} after each run ends`,
    (span: string) => `每次运行结束 ${span} 后`,
  ],
  once: [(time: string) => `Once, at ${time}`, (time: string) => `仅一次：${time}`],
  after: [(jobs: string) => `After ${jobs}`, (jobs: string) => `在 ${jobs} 之后`],
  afterAny: [(jobs: string) => `After any of ${jobs}`, (jobs: string) => `在 ${jobs} 任一之后`],
  afterAll: [(jobs: string) => `After all of ${jobs}`, (jobs: string) => `在 ${jobs} 全部之后`],
  forEach: [(job: string) => `For each item of ${job}`, (job: string) => `对 ${job} 输出的每一项`],
  shards: [(n: number) => plural(n, 'shard'), (n: number) => `${formatCount(n)} 个分片`],
  skipHolidays: [
    (name: string) => `working days of ${name} only`,
    (name: string) => `仅限 ${name} 的工作日`,
  ],
  nextWorkday: [
    (name: string) => `or the next working day of ${name}`,
    (name: string) => `遇 ${name} 的休息日则顺延`,
  ],
  previousWorkday: [
    (name: string) => `or the previous working day of ${name}`,
    (name: string) => `遇 ${name} 的休息日则提前`,
  ],
  dueDate: ['Due date', '计划日期'],
  ended: [
    (n: number, of: number) => `${formatCount(n)} of ${formatCount(of)} ended`,
    (n: number, of: number) => `已结束 ${formatCount(n)} / ${formatCount(of)}`,
  ],
  join: ['Waits for', '等待条件'],
  maxParallel: ['Most runs at once', '最大并行数'],
  flowTimeout: ['Flow timeout', '工作流超时'],
  flowConcurrency: ['Flows at once', '工作流并发数'],
  lateAfter: ['Late after', '多久未完成算迟到'],
  shareNoFlow: [
    (first: string, second: string) =>
      `${first} and ${second} never share a flow, so this job runs after each of them alone, even if the other has failed.`,
    (first: string, second: string) =>
      `${first} 和 ${second} 不会出现在同一工作流中，因此本任务会在其中任何一个之后单独运行，即使另一个已经失败。`,
  ],
  backfillOverlaps: [
    (id: string) =>
      `Backfill ${id} is still going in this range, so the dates that both have run twice.`,
    (id: string) => `补跑 ${id} 仍在此范围内进行，两者重叠的日期会运行两次。`,
  ],
  outsideCalendar: [
    (name: string) =>
      `The calendar ${name} has no holidays for some of these years, so every weekday of them counts.`,
    (name: string) => `日历 ${name} 没有其中某些年份的节假日，这些年份只按每周的工作日计算。`,
  ],
  inMaintenance: [
    (group: string) => `The group ${group} is in maintenance`,
    (group: string) => `分组 ${group} 正在维护`,
  ],
  nothingUntil: [
    (time: string) => `Nothing starts until ${time}.`,
    (time: string) => `${time} 之前不会启动任何运行。`,
  ],
  nothingUntilEnded: ['Nothing starts until it is ended.', '结束维护之前不会启动任何运行。'],
  startMaintenance: ['Start maintenance', '开始维护'],
  endMaintenance: ['End maintenance', '结束维护'],
  maintenanceOf: [(group: string) => `Maintenance of ${group}`, (group: string) => `维护 ${group}`],
  maintenanceText: [
    'Nothing of the group starts, and runs that have started go on. Scheduled fires count as missed, and requested ones wait. Paused jobs stay paused afterwards.',
    '分组内不再启动新的运行，已开始的运行不受影响。定时触发按“错过触发”处理，手动请求的触发会等待。已暂停的任务在维护结束后仍保持暂停。',
  ],
  until: ['Until', '结束时间'],
  untilHint: [
    'In your own time zone. If empty, until it is ended.',
    '按本地时区。留空则持续到手动结束。',
  ],
  maintenanceEnded: [
    (group: string) => `The maintenance of ${group} has ended`,
    (group: string) => `${group} 的维护已结束`,
  ],
  runningOut: [
    (name: string) => `The calendar ${name} is running out of dates`,
    (name: string) => `日历 ${name} 的日期即将用尽`,
  ],
  coversUntil: [
    (date: string) =>
      `It knows no holidays after ${date}, so only its weekdays count from then on.`,
    (date: string) => `${date} 之后没有节假日数据，届时只按星期判断工作日。`,
  ],
  addDates: ['Add dates', '添加日期'],
  noFires: ['It will not fire again.', '不会再触发。'],
  due: ['Due', '计划时间'],
  rerun: ['Rerun', '重跑'],
  rerunInFlow: ['Rerun in its flow', '在原工作流中重跑'],
  noTurn: [
    'Too many flows are going to rerun this step now. Rerun its flow, which waits for its turn.',
    '进行中的工作流已达上限，暂时无法单独重跑此步骤。请重跑其工作流，它会排队等待。',
  ],
  repairing: [
    (id: number) => `Flow #${id} runs this step again, and then those after it`,
    (id: number) => `工作流 #${id} 将重跑此步骤及其下游`,
  ],
  cancelRuns: ['Cancel runs', '取消运行'],
  startedRun: [(id: number) => `Run #${id} is on its way`, (id: number) => `已触发运行 #${id}`],
  delayedRun: [
    (id: number, time: string) => `Run #${id} waits until ${time}`,
    (id: number, time: string) => `运行 #${id} 将等待至 ${time}`,
  ],
  replacedRun: [
    (id: number) => `Replaced #${id}, which was waiting with the same key`,
    (id: number) => `已替换业务键相同的等待中运行 #${id}`,
  ],
  rerunFailures: ['Rerun failures…', '重跑失败的触发…'],
  rerunText: [
    'Reruns the fires that were due in this range and had these outcomes, except those rerun already. A step is rerun in its own flow. Times are in your own zone.',
    '重跑计划时间在此范围内、且以下列结果结束的每次触发，已重跑过的除外。工作流中的步骤会在原工作流中重跑。时间按本地时区。',
  ],
  outcomes: ['Outcomes', '结果'],
  countFires: ['Count', '统计数量'],
  wouldRerun: [
    (n: number) => `${plural(n, 'fire')} would be rerun.`,
    (n: number) => `将重跑 ${formatCount(n)} 次触发。`,
  ],
  queued: [
    (n: number) => `${plural(n, 'fire')} queued`,
    (n: number) => `已加入 ${formatCount(n)} 次触发`,
  ],
  findKey: ['Find by key', '按业务键查找'],
  anyOutcome: ['Finished', '已结束'],
  oldest: ['Longest wait', '最长等待'],
  nextDue: ['Next due', '最近的计划时间'],
  rate: ['Starts', '启动速率'],
  whyWaiting: ['Why it waits', '等待原因'],
  expiresAfter: ['Expires after', '过期时限'],
  expiresHint: [
    'Skipped if not started this long after it is due.',
    '超过计划时间这么久仍未开始则跳过。',
  ],
  priorityHint: ['From -100 to 100. Higher goes first.', '-100 到 100，数值大的先运行。'],
  never: ['Never', '永不'],
  noRuns: ['No runs yet', '还没有运行记录'],
  anyFailure: ['Any failure', '所有失败'],
  attempt: [(n: number) => `attempt ${n}`, (n: number) => `第 ${n} 次尝试`],
  shard: [
    (n: number, of: number) => `shard ${n}/${of}`,
    (n: number, of: number) => `分片 ${n}/${of}`,
  ],
  item: ['Item', '数据项'],
  itemOf: [
    (n: number, of: number) => `item ${formatCount(n)}/${formatCount(of)}`,
    (n: number, of: number) => `第 ${formatCount(n)}/${formatCount(of)} 项`,
  ],
  newGroup: ['New group', '新建分组'],
  editGroup: [(name: string) => `Edit ${name}`, (name: string) => `编辑 ${name}`],
  scheme: ['Hash scheme', '哈希方案'],
  virtualNodes: ['Points per executor', '每个执行器的虚拟节点数'],
  schemeDefault: ['The scheme’s own', '方案默认值'],
  loadFactor: ['Load cap', '负载上限'],
  loadFactorHint: ['Such as 1.25 times the mean.', '例如平均值的 1.25 倍。'],
  ringWarning: [
    'Changing the ring moves jobs between executors.',
    '修改哈希环会使任务在执行器之间迁移。',
  ],
  addresses: ['Fixed XXL-JOB executor addresses', '固定的 XXL-JOB 执行器地址'],
  executorToken: ['Executor token', '执行器令牌'],
  generated: ['Generated unless given', '留空则自动生成'],
  shownOnce: ['Copy it now. It is not shown again.', '请立即复制，之后不会再显示。'],
  startExecutor: ['Start an executor with it:', '用它启动执行器：'],
  channels: ['Channels', '告警渠道'],
  events: ['Events', '告警事件'],
  ownChannels: ['Choose the channels', '指定告警渠道'],
  ownEvents: ['Choose the events', '指定告警事件'],
  noChannels: [
    'An administrator adds channels under Settings.',
    '管理员可在“设置”中添加告警渠道。',
  ],
  longerThan: ['Running longer than', '运行时长超过'],
  noSuccess: ['No success within', '多久未成功'],
  backlogOlderThan: ['Backlog older than', '积压时长超过'],
  maxWaiting: ['Most fires waiting', '最多等待的触发数'],
  maxWaitingBytes: ['Most bytes waiting', '最多等待的字节数'],
  limitsText: [
    'Beyond either limit, triggers are refused. Only an administrator of all groups sets them.',
    '超过任一上限后，新的触发会被拒绝。只有全部分组的管理员才能设置。',
  ],
  memoryLimit: ['Memory limit', '内存上限'],
  cpuLimit: ['CPU limit', 'CPU 上限'],
  processLimit: ['Process limit', '进程数上限'],
  logEncoding: ['Log encoding', '日志编码'],
  successStatuses: ['Success statuses', '成功状态码'],
  cpuTime: ['CPU time', 'CPU 时间'],
  peakMemory: ['Peak memory', '内存峰值'],
  summaryEvery: ['Summary every', '汇总间隔'],
});
