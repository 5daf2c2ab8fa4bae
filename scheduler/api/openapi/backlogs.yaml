tags:
  - {
      name: Backlogs,
      description: 'Triggers, backfills and reruns wait on disk until they can start. See docs/backlog.md.',
    }
paths:
  /triggers:
    post:
      operationId: triggerJobs
      summary: Trigger up to 10,000 fires, all or nothing
      description: The body may have 4 MiB. A bad item refuses the batch, and `field` names it.
      parameters:
        - name: Idempotency-Key
          in: header
          schema: { type: string }
          description: The same caller and body within a day get the same answer. Another body gets 409.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [triggers]
              additionalProperties: false
              properties:
                triggers:
                  type: array
                  items:
                    type: object
                    required: [job]
                    unevaluatedProperties: false
                    allOf:
                      - { $ref: '#/components/schemas/Trigger' }
                    properties:
                      job: { $ref: '#/components/schemas/JobPath' }
      responses:
        '202':
          description: All of them are stored.
          content:
            application/json:
              schema:
                type: object
                required: [items]
                additionalProperties: false
                properties:
                  items:
                    type: array
                    description: In the order of the request.
                    items:
                      type: object
                      required: [id]
                      additionalProperties: false
                      properties:
                        id: { type: integer, description: The fire's first run. }
                        replaced: { $ref: '#/components/schemas/Replaced' }
        '429': { $ref: '#/components/responses/BacklogFull' }
  /triggers/cancel:
    post:
      operationId: cancelTriggers
      summary: Cancel up to 10,000 waiting fires by key
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [triggers]
              additionalProperties: false
              properties:
                triggers:
                  type: array
                  items:
                    type: object
                    required: [job, key]
                    additionalProperties: false
                    properties:
                      job: { $ref: '#/components/schemas/JobPath' }
                      key: { type: string, description: The `key` that it was triggered with. }
      responses:
        '200':
          description: OK.
          content:
            application/json:
              schema:
                type: object
                required: [items]
                additionalProperties: false
                properties:
                  items:
                    type: array
                    description: In the order of the request.
                    items:
                      type: object
                      required: [cancelled]
                      additionalProperties: false
                      properties:
                        cancelled:
                          type: boolean
                          description: False if none was waiting, as when it has started.
  /backlogs:
    get:
      operationId: listBacklogs
      summary: List the jobs that have a backlog, largest first
      description: Sizes change between pages, so a job may be missed or come twice.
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
                    items: { $ref: '#/components/schemas/Backlog' }
                  next_cursor: { $ref: '#/components/schemas/Cursor' }
  /jobs/{id}/backlog:
    parameters:
      - { name: id, in: path, schema: { type: integer }, required: true }
    get:
      operationId: getBacklog
      summary: Read a job's backlog
      responses:
        '200':
          description: OK.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Backlog' }
    delete:
      operationId: cancelBacklog
      summary: Cancel every requested fire of the job that has not started
      responses:
        '200':
          description: OK.
          content:
            application/json:
              schema:
                type: object
                required: [cancelled]
                additionalProperties: false
                properties:
                  cancelled: { type: integer, description: How many fires it cancelled. }
  /runs/rerun:
    post:
      operationId: rerunFires
      summary: Rerun a job's fires that ended badly, each once
      description:
        It goes from the newest down, and leaves out fires that are still going or that a rerun has
        replaced. Call it again with `next_cursor` until that is null.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [job]
              additionalProperties: false
              properties:
                job: { $ref: '#/components/schemas/JobPath' }
                from: { $ref: '#/components/schemas/Time', description: Due at or after this time. }
                to: { $ref: '#/components/schemas/Time', description: Due before this time. }
                states:
                  type: array
                  items:
                    type: string
                    enum: [failed, timed_out, lost, cancelled, skipped]
                  description: The fires' final outcomes. `failed`, `timed_out` and `lost` by default.
                dry_run: { type: boolean, description: Only count them. }
                cursor:
                  type: [string, 'null']
                  description: The `next_cursor` of the call before.
      responses:
        '200':
          description: A dry run.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Reruns' }
        '202':
          description: The reruns are stored.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Reruns' }
        '429': { $ref: '#/components/responses/BacklogFull' }
components:
  schemas:
    JobPath:
      type: [string, integer]
      description: "`GROUP/NAME`, or the job's id."
    Priority:
      type: integer
      minimum: -100
      maximum: 100
      description: Higher goes first wherever fires wait.
    Replaced:
      type: boolean
      description:
        Only in the answer to a trigger with a `key`. True if a fire was waiting with that key, and
        has taken the new request.
    Trigger:
      type: object
      properties:
        params: { type: string, description: "Up to 64 KiB, in place of the job's." }
        hash_key: { type: string, description: In place of the job's. }
        executors:
          type: array
          items: { type: string }
          description: Only these executors, which the group must have.
        at:
          $ref: '#/components/schemas/Time'
          description: Not before then, up to ten years ahead. A time in the past means now.
        delay:
          $ref: '#/components/schemas/Duration'
          description: Like `at`, counted from now. Give at most one of the two.
        key:
          type: string
          description:
            One line of up to 255 bytes. It names at most one waiting fire of the job, which the same
            key replaces. It is free once the fire starts.
        priority: { $ref: '#/components/schemas/Priority', description: In place of the job's. }
        expires_after:
          { $ref: '#/components/schemas/Duration', description: In place of the job's. }
    Backlog:
      type: object
      description: A job's requested fires that have not started.
      required: [job, job_name, group, waiting, bytes, oldest, next_due, rate, reason]
      additionalProperties: false
      properties:
        job: { type: integer, description: The job's id. }
        job_name: { type: string }
        group: { type: string }
        waiting: { type: integer, description: 'How many fires, due or not.' }
        bytes: { type: integer, description: What they count toward `max_waiting_bytes`. }
        oldest:
          type: [string, 'null']
          format: date-time
          description: Since when the one that has been due for longest has waited. Null if none is due.
        next_due:
          type: [string, 'null']
          format: date-time
          description: If none is due, when the first will be. It may be too early after a cancel.
        rate: { type: number, description: 'Fires started in a second, over about the last ten.' }
        reason:
          $ref: '#/components/schemas/Reason'
          description: What those that are due wait for, or else `delayed`. Null if it is empty.
    Reruns:
      type: object
      required: [count, next_cursor]
      additionalProperties: false
      properties:
        count: { type: integer, description: 'How many fires this call reran, or would have.' }
        next_cursor: { $ref: '#/components/schemas/Cursor' }
