import { messages } from '../../lib/i18n';

export const t = messages({
  subtitle: [
    'This dashboard uses nothing else. Send an API token as “Authorization: Bearer TOKEN”.',
    '本控制台只使用这些接口。请以“Authorization: Bearer TOKEN”发送 API 令牌。接口说明为英文。',
  ],
  search: ['Search the operations', '搜索接口'],
  body: ['Request body', '请求体'],
  response: ['Response', '响应'],
  required: ['required', '必填'],
});
