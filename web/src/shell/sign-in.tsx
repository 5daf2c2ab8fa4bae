import { useState } from 'preact/hooks';
import { signIn } from '../api/session';
import type { Body } from '../api/types';
import { useDraft } from '../forms/draft';
import { Form } from '../forms/form';
import { TextField } from '../forms/inputs';
import { Card } from '../ui/card';
import { Segments } from '../ui/choice';
import { common } from '../ui/text';
import { Appearance, Brand } from './brand';
import { t } from './text';

export function SignIn() {
  const [method, setMethod] = useState<'password' | 'token'>('password');
  const { value, bind } = useDraft<Body<'post', '/session'>>({});
  const { token, ...account } = value;
  return (
    <main class="sign-in">
      <Brand />
      <Card>
        <h1>{t.signIn}</h1>
        <Segments
          label={t.method}
          value={method}
          onChange={setMethod}
          options={[
            ['password', common.password],
            ['token', t.token],
          ]}
        />
        <Form
          key={method}
          action={t.signIn}
          onSubmit={() => signIn(method === 'token' ? { token: token?.trim() } : account)}
        >
          {method === 'token' ? (
            <TextField
              {...bind('token')}
              label={t.token}
              hint={t.tokenHint}
              type="password"
              required
            />
          ) : (
            <>
              <TextField
                {...bind('username')}
                label={t.username}
                autocomplete="username"
                required
              />
              <TextField
                {...bind('password')}
                label={common.password}
                type="password"
                hint={t.noAccount}
                autocomplete="current-password"
                required
              />
            </>
          )}
        </Form>
      </Card>
      <div class="row">
        <Appearance />
      </div>
    </main>
  );
}
