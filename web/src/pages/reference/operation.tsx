import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import { schedulerUrl } from '../../parts/commands';
import { Snippet } from '../../ui/snippet';
import { common } from '../../ui/text';
import {
  objectIn,
  resolve,
  typeName,
  type Description,
  type Message,
  type Operation,
  type Schema,
} from './openapi';
import { t } from './text';

const TONES: Record<string, string> = { get: 'busy', post: 'good', put: 'warn', delete: 'bad' };

/** The description marks code with backticks. */
export const prose = (text = '') =>
  text.split('`').map((part, index) => (index % 2 ? <code>{part}</code> : part));

/** Its content is built only once it is opened, since schemas nest deeply. */
function Disclosure(props: { summary: ComponentChildren; children: () => ComponentChildren }) {
  const [open, setOpen] = useState(false);
  return (
    <details class="grow" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{props.summary}</summary>
      {open && props.children()}
    </details>
  );
}

interface MemberProps {
  api: Description;
  name: string;
  schema?: Schema;
  required?: boolean;
  description?: string;
}

function Member({ api, name, schema, required, description }: MemberProps) {
  const line = (
    <>
      <code class="name">{name}</code> <code class="link">{typeName(api, schema)}</code>{' '}
      {required && <span class="tag">{t.required}</span>}{' '}
      <span class="muted">{prose(description ?? resolve(api, schema ?? {}).description)}</span>
    </>
  );
  const inner = objectIn(api, schema);
  return (
    <li>
      {inner ? (
        <Disclosure summary={line}>{() => <Members api={api} schema={inner} />}</Disclosure>
      ) : (
        line
      )}
    </li>
  );
}

function Members({ api, schema, input }: { api: Description; schema?: Schema; input?: boolean }) {
  return (
    <ul class="members">
      {Object.entries(schema?.properties ?? {}).map(([name, member]) => (
        <Member
          api={api}
          name={name}
          schema={member}
          required={input && schema?.required?.includes(name)}
        />
      ))}
    </ul>
  );
}

function curlOf({ method, path, requestBody }: Operation): string {
  const verb = method === 'get' ? '' : `-X ${method.toUpperCase()} `;
  const body = requestBody ? ` \\\n  -H 'Content-Type: application/json' -d @body.json` : '';
  return `curl ${verb}${schedulerUrl()}/api/v1${path} \\\n  -H "Authorization: Bearer $ROTA_TOKEN"${body}`;
}

function Contract({ api, operation }: { api: Description; operation: Operation }) {
  const { description, parameters, requestBody, responses } = operation;
  const schemaOf = (message: Message) =>
    objectIn(api, Object.values(resolve(api, message).content ?? {})[0]?.schema);
  return (
    <div class="contract stack tight">
      {description && <p>{prose(description)}</p>}
      <Snippet text={curlOf(operation)} />
      {parameters.length > 0 && [
        <h3>{common.params}</h3>,
        <ul class="members">
          {parameters.map((each) => (
            <Member api={api} {...each} />
          ))}
        </ul>,
      ]}
      {requestBody && [
        <h3>{t.body}</h3>,
        <Members api={api} schema={schemaOf(requestBody)} input />,
      ]}
      {Object.entries(responses).map(([status, response]) => [
        <h3>
          {t.response} {status}{' '}
          <span class="muted">{prose(resolve(api, response).description)}</span>
        </h3>,
        <Members api={api} schema={schemaOf(response)} />,
      ])}
    </div>
  );
}

export function OperationItem({ api, operation }: { api: Description; operation: Operation }) {
  const { method, path, summary, 'x-role': role } = operation;
  const line = (
    <span class="row">
      <span class={`status pill method ${TONES[method]}`}>{method.toUpperCase()}</span>
      <code>{path}</code>
      <span class="muted grow">{summary}</span>
      {role && <span class="tag">{role}</span>}
    </span>
  );
  return (
    <li class="operation">
      <Disclosure summary={line}>{() => <Contract api={api} operation={operation} />}</Disclosure>
    </li>
  );
}
