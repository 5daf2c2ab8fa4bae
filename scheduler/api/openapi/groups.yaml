tags:
  - {
      name: Groups,
      description: 'Sets of executors that share a token, and the jobs that run on them.',
    }
paths:
  /groups:
    get:
      operationId: listGroups
      summary: List groups
      parameters:
        - { $ref: '#/components/parameters/limit' }
        - { $ref: '#/components/parameters/cursor' }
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
                    items: { $ref: '#/components/schemas/Group' }
                  next_cursor: { $ref: '#/components/schemas/Cursor' }
    post:
      operationId: createGroup
      summary: Create a group
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: '#/components/schemas/GroupInput' }
      responses:
        '201':
          description: The group, with its `token`.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Group' }
  /groups/{name}:
    parameters:
      - name: name
        in: path
        schema: { type: string }
        required: true
    get:
      operationId: getGroup
      summary: Read a group
      responses:
        '200':
          description: OK.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Group' }
    put:
      operationId: replaceGroup
      summary: Replace a group
      description: An omitted `token` is kept. A new one ends the old one at once.
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: '#/components/schemas/GroupInput' }
      responses:
        '200':
          description: OK.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Group' }
    delete:
      operationId: deleteGroup
      summary: Delete a group that has no jobs
      responses:
        '204': { description: Done. }
  /groups/{name}/rotate-token:
    parameters:
      - name: name
        in: path
        schema: { type: string }
        required: true
    post:
      operationId: rotateGroupToken
      summary: Replace the executor token
      requestBody:
        required: false
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                token: { type: string, description: Generated unless given. }
                grace: { $ref: '#/components/schemas/Duration', description: How long the old token
                      still works. 24h by default. }
      responses:
        '200':
          description: The group, with its new `token`.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Group' }
  /groups/{name}/maintenance:
    parameters:
      - { name: name, in: path, schema: { type: string }, required: true }
    post:
      operationId: startMaintenance
      summary: Start a group's maintenance, or change its end
      description:
        Nothing of the group starts. Scheduled fires follow `misfire`, requested ones wait, and no
        job's `paused` changes.
      requestBody:
        required: false
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                until:
                  type: [string, 'null']
                  format: date-time
                  description: By default it lasts until it is ended.
      responses:
        '200':
          description: OK.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Group' }
    delete:
      operationId: endMaintenance
      summary: End a group's maintenance
      responses:
        '200':
          description: OK.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Group' }
components:
  schemas:
    GroupInput:
      type: object
      required: [name]
      additionalProperties: false
      properties:
        name: { type: string }
        token: { type: string, description: The executor token. Generated unless given. }
        description: { type: string }
        ring: { $ref: '#/components/schemas/Ring' }
        alerts: { $ref: '#/components/schemas/AlertRules' }
        addresses:
          type: array
          items: { type: string }
          description: XXL-JOB executors that belong to the group without registering.
        max_waiting:
          type: integer
          description: How many requested fires may wait, 10,000,000 at first. Only an administrator of all groups changes it, and it is kept if omitted.
        max_waiting_bytes:
          type: integer
          description: Likewise in bytes, 4 GiB at first. A fire counts 150 and its text.
        created_at: { description: Ignored. }
        status: { description: Ignored. }
    Group:
      type: object
      required: [name, max_waiting, max_waiting_bytes, created_at, status]
      additionalProperties: false
      properties:
        name: { type: string }
        token: { type: string, description: Only on creation and rotation. }
        description: { type: string }
        ring: { $ref: '#/components/schemas/Ring' }
        alerts: { $ref: '#/components/schemas/AlertRules' }
        addresses:
          type: array
          items: { type: string }
          description: XXL-JOB executors that belong to the group without registering.
        max_waiting: { type: integer, description: How many requested fires may wait. }
        max_waiting_bytes: { type: integer, description: How many bytes they may take. }
        created_at: { $ref: '#/components/schemas/Time' }
        status:
          type: object
          required: [jobs, waiting, waiting_bytes, executors, previous_token_until, maintenance]
          additionalProperties: false
          properties:
            jobs: { type: integer }
            waiting: { type: integer, description: The fires that count toward `max_waiting`. }
            waiting_bytes:
              { type: integer, description: What they count toward `max_waiting_bytes`. }
            executors: { $ref: '#/components/schemas/ExecutorCounts' }
            previous_token_until:
              oneOf:
                - { $ref: '#/components/schemas/Time' }
                - { type: 'null' }
              description: Until when the token before the last rotation works.
            maintenance:
              type: [object, 'null']
              description: Set while the group is in maintenance.
              required: [until]
              additionalProperties: false
              properties:
                until:
                  type: [string, 'null']
                  format: date-time
                  description: Null if it lasts until it is ended.
    Ring:
      type: object
      additionalProperties: false
      properties:
        scheme:
          type: string
          enum: [balanced, xxl-job, dubbo, fnv1]
        virtual_nodes:
          type: [integer, 'null']
          description: Points per unit of weight. By default, the scheme's own number.
        max_load_factor:
          type: [number, 'null']
          description: Caps each executor at this multiple of its share of the hashed jobs.
    AlertRules:
      type: object
      description: What a job leaves out comes from its group.
      additionalProperties: false
      properties:
        channels:
          type: [array, 'null']
          items: { type: string }
        events:
          type: [array, 'null']
          items: { $ref: '#/components/schemas/AlertEvent' }
        running_longer_than:
          oneOf:
            - { $ref: '#/components/schemas/Duration' }
            - { type: 'null' }
        no_success_within:
          oneOf:
            - { $ref: '#/components/schemas/Duration' }
            - { type: 'null' }
        backlog_older_than:
          oneOf:
            - { $ref: '#/components/schemas/Duration' }
            - { type: 'null' }
          description: Sends `backlog_too_old` when a requested fire has been due for this long.
        late_after:
          oneOf:
            - { $ref: '#/components/schemas/Duration' }
            - { type: 'null' }
          description: Sends `late` when a scheduled fire, with its flow, has not succeeded this long after it was due.
        summary_every:
          oneOf:
            - { $ref: '#/components/schemas/Duration' }
            - { type: 'null' }
