import { preference } from './store';

const initial = matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light';
export const theme = preference('theme', ['light', 'dark'], initial);

const apply = () => (document.documentElement.dataset.theme = theme.value);
theme.subscribe(apply);
apply();

/** The present value of a colour variable, for canvases, which cannot read CSS. */
export function resolveColor(variable: string): string {
  const probe = document.body.appendChild(document.createElement('span'));
  probe.style.color = `var(${variable})`;
  const { color } = getComputedStyle(probe);
  probe.remove();
  return color;
}
