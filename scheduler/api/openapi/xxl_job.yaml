tags:
  - { name: XXL-JOB, description: docs/xxl-job.md is the migration guide. }
paths:
  /xxl-job/refusals:
    get:
      operationId: listXxlJobRefusals
      summary: The XXL-JOB executors of the last hour that get no work, newest first
      description: At most 200, from the leader's memory. An entry goes once its cause is fixed.
      responses:
        '200':
          description: OK.
          content:
            application/json:
              schema:
                type: object
                required: [items, next_cursor]
                additionalProperties: false
                properties:
                  items:
                    type: array
                    items: { $ref: '#/components/schemas/XxlJobRefusal' }
                  next_cursor: { $ref: '#/components/schemas/Cursor' }
  /xxl-job/groups:
    get:
      operationId: listXxlJobGroups
      summary: The numbers by which XXL-JOB's management calls name imported groups
      responses:
        '200':
          description: OK.
          content:
            application/json:
              schema:
                type: object
                required: [items, next_cursor]
                additionalProperties: false
                properties:
                  items:
                    type: array
                    items: { $ref: '#/components/schemas/XxlJobGroup' }
                  next_cursor: { $ref: '#/components/schemas/Cursor' }
    post:
      operationId: numberXxlJobGroups
      summary: Add or replace such numbers, as the import does
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [items]
              additionalProperties: false
              properties:
                items:
                  type: array
                  items: { $ref: '#/components/schemas/XxlJobGroup' }
      responses:
        '204': { description: Done. }
components:
  schemas:
    XxlJobRefusal:
      type: object
      required: [app, address, peer, cause, first_at, last_at, count]
      additionalProperties: false
      properties:
        app: { type: string, description: The group that it named. }
        address: { type: string, description: As it stated it. }
        peer: { type: string, description: Where it called from. Empty if it cannot be called. }
        cause: { type: string }
        first_at: { $ref: '#/components/schemas/Time' }
        last_at: { $ref: '#/components/schemas/Time' }
        count: { type: integer }
    XxlJobGroup:
      type: object
      required: [id, name, timezone]
      additionalProperties: false
      properties:
        id: { type: integer }
        name: { type: string }
        timezone: { type: string, description: For the cron expressions in management calls. }
