import { formatCount } from '../../lib/format';
import { messages, plural } from '../../lib/i18n';

export const t = messages({
  subtitle: [
    'Working days, which the schedules of any group may keep to.',
    '工作日定义，任何分组的调度计划都可以使用。',
  ],
  none: ['No calendars yet', '还没有日历'],
  noneText: ['With one, a job runs on working days only.', '有了日历，任务就可以只在工作日运行。'],
  newCalendar: ['New calendar', '新建日历'],
  editCalendar: [(name: string) => `Edit ${name}`, (name: string) => `编辑 ${name}`],
  notAllowed: [
    'Only an administrator of all groups may change calendars.',
    '只有全部分组的管理员才能修改日历。',
  ],
  weekdays: ['Working weekdays', '每周的工作日'],
  holidays: ['Holidays', '节假日'],
  holidaysHint: ['Days off, whatever their weekday.', '无论星期几都休息的日期。'],
  workdays: ['Extra working days', '调休上班日'],
  workdaysHint: ['Days that count although they fall on a weekend.', '虽在周末但需要上班的日期。'],
  coversUntil: ['Covers until', '覆盖至'],
  dates: ['Dates', '日期'],
  file: ['Import from a file', '从文件导入'],
  fileHint: [
    'An .ics file, or a list of dates as text or CSV. Its dates are added to those here.',
    '.ics 文件，或文本、CSV 格式的日期列表。其中的日期会并入现有日期。',
  ],
  imported: [
    (holidays: number, workdays: number) =>
      `Read ${plural(holidays, 'holiday')} and ${plural(workdays, 'extra working day')}.`,
    (holidays: number, workdays: number) =>
      `已读取 ${formatCount(holidays)} 个节假日和 ${formatCount(workdays)} 个调休上班日。`,
  ],
  reschedules: [
    (n: number) => `Saving reschedules ${plural(n, 'job')}.`,
    (n: number) => `保存后将重新计算 ${formatCount(n)} 个任务的触发时间。`,
  ],
  year: [(year: number) => String(year), (year: number) => `${year} 年`],
  previousYear: ['Previous year', '上一年'],
  nextYear: ['Next year', '下一年'],
  workingDays: [(n: number) => plural(n, 'working day'), (n: number) => `${n} 个工作日`],
  toggleHint: [
    'Choose a day to switch it between work and rest.',
    '点击某一天，可在上班和休息之间切换。',
  ],
});

export const dayKinds = messages({
  working: ['Working day', '工作日'],
  weekend: ['Weekend', '周末'],
  holiday: ['Holiday', '节假日'],
  extra: ['Extra working day', '调休上班日'],
});
