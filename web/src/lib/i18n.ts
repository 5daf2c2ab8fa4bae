import { preference } from './store';

export const language = preference(
  'language',
  ['en', 'zh-CN'],
  navigator.language.startsWith('zh') ? 'zh-CN' : 'en',
);

/**
 * Turns `{key: [English, Chinese]}` into an object whose keys read in the current language. The
 * compiler refuses a missing translation, and one that takes other arguments.
 */
export function messages<T>(pairs: { [Key in keyof T]: [T[Key], T[Key]] }): Readonly<T> {
  const result = {} as T;
  for (const key in pairs) {
    Object.defineProperty(result, key, {
      enumerable: true,
      get: () => pairs[key][language.value === 'en' ? 0 : 1],
    });
  }
  return result;
}

/** An English count with its noun, such as "1 job" or "2,000 jobs". */
export function plural(count: number, noun: string): string {
  return `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
}
