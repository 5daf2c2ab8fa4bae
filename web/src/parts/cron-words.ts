import cronstrue from 'cronstrue';
import 'cronstrue/locales/zh_CN';
import { language } from '../lib/i18n';

/** Undefined for an expression that has no wording. The scheduler alone judges validity. */
export function cronInWords(expression: string): string | undefined {
  const isQuartz = expression.trim().split(/\s+/).length > 5;
  try {
    return cronstrue.toString(expression.trim(), {
      locale: language.value.replace('-', '_'),
      use24HourTimeFormat: true,
      dayOfWeekStartIndexZero: !isQuartz,
    });
  } catch {
    return undefined;
  }
}
