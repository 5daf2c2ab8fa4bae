import type { Schemas } from '../api/types';
import { t } from './text';

/** What an apply says of a job, in the user's language if the dashboard knows the warning. */
export function warningWords(warning: Schemas['Warning']): string {
  const { first = '', second = '' } = warning.message_arguments;
  return warning.message_code === 'parents_share_no_flow'
    ? t.shareNoFlow(first, second)
    : warning.message;
}
