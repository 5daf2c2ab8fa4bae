tags:
  - { name: Executors, description: 'The agents that run jobs. An id may be a URL, so it travels in
        the body.' }
paths:
  /executors:
    get:
      operationId: listExecutors
      summary: List executors, by group and id
      parameters:
        - { $ref: '#/components/parameters/group' }
        - name: state
          in: query
          schema: { $ref: '#/components/schemas/ExecutorState' }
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
                    items: { $ref: '#/components/schemas/Executor' }
                  next_cursor: { $ref: '#/components/schemas/Cursor' }
  /executors/drain:
    post:
      operationId: drainExecutor
      summary: Send an executor no new runs
      description: It outlasts restarts of the executor.
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: '#/components/schemas/ExecutorKey' }
      responses:
        '200':
          description: OK.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Executor' }
  /executors/undrain:
    post:
      operationId: undrainExecutor
      summary: Put a drained executor back in routing
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: '#/components/schemas/ExecutorKey' }
      responses:
        '200':
          description: OK.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Executor' }
  /executors/forget:
    post:
      operationId: forgetExecutor
      summary: Forget an offline executor
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: '#/components/schemas/ExecutorKey' }
      responses:
        '204': { description: Done. }
components:
  schemas:
    ExecutorKey:
      type: object
      required: [group, id]
      additionalProperties: false
      properties:
        group: { type: string }
        id: { type: string }
    ExecutorState:
      type: string
      enum: [online, draining, drained, offline]
      description:
        A `draining` executor gets no new runs. It is `drained` once an operator has drained
        it and nothing runs there any more.
    ExecutorCounts:
      type: object
      required: [online, draining, drained, offline]
      additionalProperties: false
      properties:
        online: { type: integer }
        draining: { type: integer }
        drained: { type: integer }
        offline: { type: integer }
    Executor:
      type: object
      required:
        [
          group,
          id,
          state,
          drained,
          problem,
          protocol,
          address,
          version,
          weight,
          slots,
          inline_slots,
          running,
          waiting,
          started,
          labels,
          tasks,
          interpreters,
          handlers,
          inline_handlers,
          abilities,
          users,
          joined_at,
          last_heartbeat_at,
        ]
      additionalProperties: false
      properties:
        group: { type: string }
        id: { type: string }
        state: { $ref: '#/components/schemas/ExecutorState' }
        drained: { type: boolean, description: Drained through the API. }
        problem:
          type: [string, 'null']
          description: Why it cannot run tasks, such as a full disk. Meanwhile it is `draining`.
        protocol:
          type: string
          enum: [rota, xxl-job]
        address: { type: string }
        version: { type: string }
        weight: { type: integer }
        slots: { type: integer }
        inline_slots: { type: integer }
        running: { type: integer }
        waiting: { type: integer, description: Runs that wait for one of its slots. }
        started: { type: integer, description: Runs sent to it since this scheduler took the lead. }
        labels: { $ref: '#/components/schemas/TextMap' }
        tasks:
          type: array
          items: { type: string }
        interpreters:
          type: array
          items: { type: string }
        handlers:
          type: array
          items: { type: string }
        abilities:
          type: array
          items:
            enum:
              [
                env,
                secrets,
                workdir,
                user,
                memory_limit,
                cpu_limit,
                process_limit,
                log_encoding,
                http_options,
                for_each,
              ]
          description: The parts of a job that it can honour. It gets no job that has another.
        users:
          type: [array, 'null']
          items: { type: string }
          description: The names that a job's `user` may have. Null if it has not said.
        inline_handlers:
          type: array
          items: { type: string }
        joined_at: { $ref: '#/components/schemas/Time' }
        last_heartbeat_at: { $ref: '#/components/schemas/Time' }
