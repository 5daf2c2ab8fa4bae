import { Languages, Moon, Sun } from 'lucide-preact';
import icon from '../icon.svg';
import { language } from '../lib/i18n';
import { theme } from '../lib/theme';
import { Button } from '../ui/button';
import { t } from './text';

export const Brand = () => (
  <a class="brand" href="#/">
    <img src={new URL(icon, import.meta.url).href} alt="" width={24} height={24} />
    Rota
  </a>
);

export function Appearance() {
  const dark = theme.value === 'dark';
  return (
    <>
      <Button
        kind="plain"
        icon={Languages}
        label={t.otherLanguage}
        onClick={() => language.set(language.value === 'en' ? 'zh-CN' : 'en')}
      />
      <Button
        kind="plain"
        icon={dark ? Sun : Moon}
        label={dark ? t.toLight : t.toDark}
        onClick={() => theme.set(dark ? 'light' : 'dark')}
      />
    </>
  );
}
