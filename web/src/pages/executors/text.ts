import { messages } from '../../lib/i18n';

export const t = messages({
  search: ['Search by id or label', '按 ID 或标签搜索'],
  load: ['Load', '负载'],
  waiting: [(n: number) => `${n} waiting`, (n: number) => `${n} 个等待中`],
  heartbeat: ['Last heartbeat', '最近心跳'],
  drain: ['Drain', '排空'],
  undrain: ['Undrain', '取消排空'],
  forget: ['Forget', '移除记录'],
  drainTitle: [(id: string) => `Drain ${id}?`, (id: string) => `排空 ${id}？`],
  drainText: [
    'It finishes what it is running and gets no new runs, even after a restart, until you undrain it.',
    '它会完成正在进行的运行，但不再接收新的运行；即使重启也是如此，直到取消排空。',
  ],
  seeMoves: ['See which jobs would move', '查看哪些任务会迁移'],
  none: ['No executor has connected yet', '还没有执行器连接'],
  unfit: [(id: string) => `${id} cannot run tasks`, (id: string) => `${id} 无法运行任务`],
  address: ['Address', '地址'],
  protocol: ['Protocol', '协议'],
  version: ['Version', '版本'],
  joined: ['Joined', '加入时间'],
  runsSent: ['Runs sent by this leader', '当前主调度器下发的运行数'],
  tasks: ['Kinds of task', '任务类型'],
  abilities: ['Abilities', '支持的能力'],
  users: ['Allowed users', '允许的运行用户'],
  nothing: ['None', '无'],
  interpreters: ['Interpreters', '解释器'],
  handlers: ['Handlers', '处理器'],
  refused: ['XXL-JOB executors refused in the last hour', '最近一小时被拒绝的 XXL-JOB 执行器'],
  app: ['App name', '应用名'],
  cause: ['Cause', '原因'],
  tries: ['Tries', '次数'],
});

/** The parts of a job that an executor can honour. */
export const abilities = messages({
  env: ['Variables', '环境变量'],
  secrets: ['Secrets', '密钥'],
  workdir: ['Working folder', '工作目录'],
  user: ['Run as user', '运行用户'],
  memory_limit: ['Memory limit', '内存上限'],
  cpu_limit: ['CPU limit', 'CPU 上限'],
  process_limit: ['Process limit', '进程数上限'],
  log_encoding: ['Log encoding', '日志编码'],
  http_options: ['HTTP statuses and redirects', 'HTTP 状态码与重定向'],
  for_each: ['Items of a list', '按列表逐项运行'],
});
