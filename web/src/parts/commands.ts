// Shell commands for the user to copy.

/** Where this dashboard is served, with any proxy's sub-path. */
export const schedulerUrl = () => new URL('.', location.href).href.replace(/\/$/, '');

export const shellWord = (text: string) =>
  /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;

export const executorCommand = (group: string, token = 'GROUP_TOKEN') =>
  `ROTA_TOKEN=${shellWord(token)} rota-executor \\\n` +
  `  --scheduler ${shellWord(schedulerUrl())} --group ${shellWord(group)}`;
