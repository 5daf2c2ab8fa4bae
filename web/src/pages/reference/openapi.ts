// The parts of OpenAPI that the scheduler's description uses.

export interface Schema {
  $ref?: string;
  type?: string | string[];
  description?: string;
  enum?: unknown[];
  oneOf?: Schema[];
  items?: Schema;
  properties?: Record<string, Schema>;
  required?: string[];
}

interface Parameter {
  $ref?: string;
  name: string;
  in: string;
  required?: boolean;
  description?: string;
  schema?: Schema;
}

export interface Message {
  $ref?: string;
  description?: string;
  content?: Record<string, { schema?: Schema }>;
}

export interface Operation {
  method: string;
  path: string;
  summary: string;
  description?: string;
  tags?: string[];
  'x-role'?: string;
  parameters: Parameter[];
  requestBody?: Message;
  responses: Record<string, Message>;
}

type Method = (typeof METHODS)[number];
type PathItem = Partial<Record<Method, Operation>> & { parameters?: Parameter[] };

export interface Description {
  info: { description?: string };
  tags: { name: string; description?: string }[];
  paths: Record<string, PathItem>;
  components: Record<string, Record<string, unknown>>;
}

const METHODS = ['get', 'post', 'put', 'delete'] as const;

/** Follows a reference. What stands beside it wins. */
export function resolve<T extends { $ref?: string }>(api: Description, node: T): T {
  const [, , kind = '', name = ''] = node.$ref?.split('/') ?? [];
  return { ...(api.components[kind]?.[name] as T), ...node };
}

export const operationsOf = (api: Description): Operation[] =>
  Object.entries(api.paths).flatMap(([path, item]) =>
    METHODS.flatMap((method) => {
      const operation = item[method];
      if (!operation) return [];
      const parameters = [item.parameters ?? [], operation.parameters ?? []].flat();
      return {
        ...operation,
        method,
        path,
        parameters: parameters.map((each) => resolve(api, each)),
      };
    }),
  );

export function typeName(api: Description, schema: Schema = {}): string {
  const { $ref, enum: values, oneOf, items, type = 'any' } = resolve(api, schema);
  if (values) return values.map(String).join(' | ');
  if ($ref) return $ref.replace(/.*\//, '');
  if (oneOf) return oneOf.map((each) => typeName(api, each)).join(' | ');
  return items ? `[${typeName(api, items)}]` : [type].flat().join(' | ');
}

/** The object that a schema is, holds or may be. */
export function objectIn(api: Description, schema?: Schema): Schema | undefined {
  if (!schema) return undefined;
  const resolved = resolve(api, schema);
  if (resolved.properties) return resolved;
  return [resolved.items, ...(resolved.oneOf ?? [])]
    .map((each) => objectIn(api, each))
    .find(Boolean);
}
