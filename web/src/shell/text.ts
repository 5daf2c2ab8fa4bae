import { messages } from '../lib/i18n';

export const t = messages({
  menu: ['Menu', '菜单'],
  skip: ['Skip to the content', '跳到正文'],
  live: ['Live', '实时更新'],
  paused: ['Paused', '已暂停更新'],
  pause: ['Pause live updates', '暂停实时更新'],
  resume: ['Resume live updates', '恢复实时更新'],
  toDark: ['Use the dark theme', '切换到深色主题'],
  toLight: ['Use the light theme', '切换到浅色主题'],
  otherLanguage: ['切换到简体中文', 'Switch to English'],
  stale: ['What you see may be out of date.', '页面内容可能已过期。'],
  storage: [
    'The database refuses writes, so nothing new starts: ',
    '数据库无法写入，新的运行不会启动：',
  ],
  signIn: ['Sign in', '登录'],
  signOut: ['Sign out', '退出登录'],
  method: ['Sign in with', '登录方式'],
  username: ['User name', '用户名'],
  token: ['API token', 'API 令牌'],
  tokenHint: [
    'On a new installation, use ROTA_ADMIN_TOKEN, or the token in the file that the scheduler named when it first started.',
    '首次使用时，请填写 ROTA_ADMIN_TOKEN，或调度器首次启动时提示的文件中的令牌。',
  ],
  noAccount: [
    'A new installation has no users: use the API token.',
    '新安装的实例还没有用户，请使用 API 令牌登录。',
  ],
  changePassword: ['Change password', '修改密码'],
  currentPassword: ['Current password', '当前密码'],
  newPassword: ['New password', '新密码'],
  notFound: ['There is no such page', '页面不存在'],
  broken: ['This page could not be shown', '无法显示此页面'],
  reload: ['Reload', '重新加载'],
});
