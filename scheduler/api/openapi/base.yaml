openapi: 3.1.0
info: { title: Rota, version: '1', description: 'Each operation states the least role that it needs
      in `x-role`, and where in `x-scope`: in the `group` that it concerns, or in `all` groups. Lists
      show only the groups that the caller may see. Unknown fields and parameters are errors.' }
servers:
  - { url: /api/v1 }
security:
  - token: []
  - session: []
components:
  securitySchemes:
    token: { type: http, scheme: bearer }
    session:
      { type: apiKey, in: cookie, name: rota_session, description: Every call but GET also needs
          the session's `csrf_token` in `X-CSRF-Token`. }
  parameters:
    limit:
      name: limit
      in: query
      schema: { type: integer, minimum: 1, maximum: 1000, default: 100 }
    cursor:
      name: cursor
      in: query
      schema: { type: string }
      description: The `next_cursor` of the page before.
    group:
      name: group
      in: query
      schema: { type: string }
      description: Only this group.
  responses:
    Problem:
      description: A refusal. 429 and 503 come with `Retry-After`.
      content:
        application/problem+json:
          schema: { $ref: '#/components/schemas/Problem' }
    BacklogFull:
      description:
        The group has reached `max_waiting` or `max_waiting_bytes`, or the scheduler is busy. Nothing
        was stored.
      headers:
        Retry-After:
          description: Seconds to wait before the next try.
          schema: { type: integer }
      content:
        application/problem+json:
          schema: { $ref: '#/components/schemas/Problem' }
  schemas:
    Problem:
      type: object
      required: [title, status, detail, code, arguments]
      additionalProperties: true
      properties:
        title: { type: string }
        status: { type: integer }
        detail: { type: string, description: What is wrong and how to fix it. }
        code:
          {
            type: string,
            pattern: '^[a-z][a-z0-9_]*$',
            description: 'Names the refusal, in every release.',
          }
        arguments:
          { $ref: '#/components/schemas/TextMap', description: The variable parts of `detail`. }
        field:
          {
            type: string,
            description: 'The path of the offending input, such as `jobs[3].schedule.cron`.',
          }
    Time: { type: string, format: date-time, description: RFC 3339. Answers are in UTC. }
    Date: { type: string, format: date, description: Such as `2027-03-01`. }
    Duration: { type: string, description: 'Such as `500ms`, `90s`, `1h30m` or `30d`.' }
    TextMap:
      type: object
      additionalProperties: { type: string }
    MessageCode:
      type: [string, 'null']
      description: Names one of Rota's own messages, in every release. Null for other words, such as a task's.
    Cursor:
      type: [string, 'null']
      description:
        'Pass it as `cursor` for the next page. Only null ends a list: a page may be short,
        or empty, before that.'
    Outcomes:
      type: object
      description: How many runs ended in each state.
      required: [succeeded, failed, timed_out, cancelled, lost, skipped]
      additionalProperties: false
      properties:
        succeeded: { type: integer }
        failed: { type: integer }
        timed_out: { type: integer }
        cancelled: { type: integer }
        lost: { type: integer }
        skipped: { type: integer }
    Change:
      type: object
      description: One field that differs. A secret shows as `"(secret)"` or `"(new secret)"`.
      required: [field, before, after]
      additionalProperties: false
      properties:
        field: { type: string, description: Such as `schedule.cron`. }
        before: { description: Null if it was absent. }
        after: { description: Null if it is absent. }
