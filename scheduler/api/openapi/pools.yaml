tags:
  - { name: Pools, description: 'Bounds on runs, across jobs and executors. See docs/backlog.md.' }
paths:
  /pools:
    get:
      operationId: listPools
      summary: List the pools that are open to a group of the caller's, by name
      parameters:
        - { $ref: '#/components/parameters/group' }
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
                    items: { $ref: '#/components/schemas/Pool' }
                  next_cursor: { $ref: '#/components/schemas/Cursor' }
    post:
      operationId: createPool
      summary: Create a pool
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: '#/components/schemas/PoolInput' }
      responses:
        '201':
          description: Created.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Pool' }
  /pools/{name}:
    parameters:
      - { name: name, in: path, schema: { type: string }, required: true }
    get:
      operationId: getPool
      summary: Read a pool, with who holds it and who waits
      responses:
        '200':
          description: OK.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/PoolDetail' }
    put:
      operationId: replacePool
      summary: Replace a pool
      description: Refused if it shuts out a group whose jobs use it. Runs keep the slots that they have.
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: '#/components/schemas/PoolInput' }
      responses:
        '200':
          description: OK.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Pool' }
    delete:
      operationId: deletePool
      summary: Delete a pool that no job uses
      responses:
        '204': { description: Done. }
components:
  schemas:
    PoolGroups:
      type: [array, 'null']
      items: { type: string }
      description: Whose jobs may use it. Null means every group's.
    PoolSlots:
      type: [integer, 'null']
      description: How many runs may be going at once, up to 1,000,000. 0 holds them all.
    PoolRate:
      type: [object, 'null']
      description: At most `count` starts in any span of the length `per`.
      required: [count, per]
      additionalProperties: false
      properties:
        count: { type: integer, minimum: 1 }
        per: { $ref: '#/components/schemas/Duration', description: From 10ms to 31d. }
    PoolStatus:
      type: object
      description: These count the runs and jobs of all groups.
      required: [used, waiting, recent_starts, jobs]
      additionalProperties: false
      properties:
        used: { type: integer, description: Slots that are held. }
        waiting:
          type: integer
          description: Runs in its line. More may wait behind them, in their jobs' backlogs.
        recent_starts: { type: integer, description: Starts that count against its rate now. }
        jobs: { type: integer, description: Jobs that use it. }
    PoolInput:
      type: object
      description: It needs `slots`, `rate` or both.
      required: [name]
      additionalProperties: false
      properties:
        name: { type: string }
        description: { type: string }
        groups: { $ref: '#/components/schemas/PoolGroups' }
        slots: { $ref: '#/components/schemas/PoolSlots' }
        rate: { $ref: '#/components/schemas/PoolRate' }
        status: { description: Ignored. }
        holders: { description: Ignored. }
        waiters: { description: Ignored. }
        users: { description: Ignored. }
    Pool:
      type: object
      required: [name, description, groups, slots, rate, status]
      additionalProperties: false
      properties:
        name: { type: string }
        description: { type: string }
        groups: { $ref: '#/components/schemas/PoolGroups' }
        slots: { $ref: '#/components/schemas/PoolSlots' }
        rate: { $ref: '#/components/schemas/PoolRate' }
        status: { $ref: '#/components/schemas/PoolStatus' }
    PoolDetail:
      type: object
      description: Each list has the first 100 of those that the caller may see.
      required: [name, description, groups, slots, rate, status, holders, waiters, users]
      additionalProperties: false
      properties:
        name: { type: string }
        description: { type: string }
        groups: { $ref: '#/components/schemas/PoolGroups' }
        slots: { $ref: '#/components/schemas/PoolSlots' }
        rate: { $ref: '#/components/schemas/PoolRate' }
        status: { $ref: '#/components/schemas/PoolStatus' }
        holders:
          type: array
          items: { $ref: '#/components/schemas/Run' }
          description: The runs that have a slot, oldest first.
        waiters:
          type: array
          items: { $ref: '#/components/schemas/Run' }
          description: The runs in its line, in their order.
        users:
          type: array
          description: The jobs that use it.
          items:
            type: object
            required: [job, job_name, group, waiting]
            additionalProperties: false
            properties:
              job: { type: integer, description: The job's id. }
              job_name: { type: string }
              group: { type: string }
              waiting: { type: integer, description: The size of its backlog. }
