tags:
  - {
      name: Jobs,
      description: docs/jobs.md describes each field. A job that was fetched can be edited
        and sent back.,
    }
paths:
  /jobs:
    get:
      operationId: listJobs
      summary: List and search jobs
      parameters:
        - { $ref: '#/components/parameters/group' }
        - name: name
          in: query
          schema: { type: string }
          description: Exactly this name. With `group`, it looks one job up.
        - name: q
          in: query
          schema: { type: string }
          description: Part of the name, description, owner, a label or the task.
        - name: paused
          in: query
          schema: { type: boolean }
        - name: broken
          in: query
          schema: { type: boolean }
          description: Whether the job is broken. See `status.broken`.
        - name: failing
          in: query
          schema: { type: boolean }
          description: Whether the job has failed and not succeeded since. See `status.failing`.
        - name: last_outcome
          in: query
          schema:
            type: array
            items: { $ref: '#/components/schemas/RunState' }
          description: The outcome of the last fire, as a comma-separated list. `pending` stands for
            no fire yet.
          explode: false
        - name: label
          in: query
          schema:
            type: array
            items: { type: string }
          description: '`NAME` or `NAME=VALUE`. It may be repeated.'
        - name: route
          in: query
          schema: { $ref: '#/components/schemas/Route' }
        - name: sort
          in: query
          schema:
            type: string
            enum: [id, -id, name, -name, next_fire_at, -next_fire_at, last_run, -last_run]
          description: '`id` by default. A minus reverses the order.'
        - name: form
          in: query
          schema:
            type: string
            enum: [full, brief]
          description: '`brief` leaves out the settings that have their defaults.'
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
                    items: { $ref: '#/components/schemas/Job' }
                  next_cursor: { $ref: '#/components/schemas/Cursor' }
    post:
      operationId: createJob
      summary: Create a job
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: '#/components/schemas/JobInput' }
      responses:
        '201':
          description: Created.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Job' }
  /jobs/counts:
    get:
      operationId: countJobs
      summary: Count the jobs that match
      parameters:
        - { $ref: '#/components/parameters/group' }
        - name: name
          in: query
          schema: { type: string }
          description: Exactly this name. With `group`, it looks one job up.
        - name: q
          in: query
          schema: { type: string }
          description: Part of the name, description, owner, a label or the task.
        - name: paused
          in: query
          schema: { type: boolean }
        - name: broken
          in: query
          schema: { type: boolean }
          description: Whether the job is broken. See `status.broken`.
        - name: failing
          in: query
          schema: { type: boolean }
          description: Whether the job has failed and not succeeded since. See `status.failing`.
        - name: last_outcome
          in: query
          schema:
            type: array
            items: { $ref: '#/components/schemas/RunState' }
          description: The outcome of the last fire, as a comma-separated list. `pending` stands for
            no fire yet.
          explode: false
        - name: label
          in: query
          schema:
            type: array
            items: { type: string }
          description: '`NAME` or `NAME=VALUE`. It may be repeated.'
        - name: route
          in: query
          schema: { $ref: '#/components/schemas/Route' }
      responses:
        '200':
          description: OK.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/JobCounts' }
  /jobs/apply:
    post:
      operationId: applyJobs
      summary: Create or update groups, pools, calendars and jobs by name, all or nothing
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                groups:
                  type: array
                  items: { $ref: '#/components/schemas/GroupInput' }
                  description: Changing one needs its administrator.
                pools:
                  type: array
                  items: { $ref: '#/components/schemas/PoolInput' }
                  description: Changing one needs an administrator of all groups.
                calendars:
                  type: array
                  items: { $ref: '#/components/schemas/CalendarInput' }
                  description: Changing one needs an administrator of all groups.
                jobs:
                  type: array
                  items: { $ref: '#/components/schemas/JobInput' }
                  description: Up to 100,000. Omitted `paused` and secrets keep their stored values.
                dry_run: { type: boolean }
                prune:
                  type: array
                  items: { type: string }
                  description: Groups whose other jobs are deleted.
      responses:
        '200':
          description: OK.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/ApplyResult' }
  /jobs/bulk:
    post:
      operationId: bulkJobs
      summary: Act on up to 1,000 jobs, each on its own
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [action, ids]
              additionalProperties: false
              properties:
                action:
                  type: string
                  enum: [pause, resume, trigger, delete]
                ids:
                  type: array
                  items: { type: integer }
      responses:
        '200':
          description: OK.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/BulkResult' }
  /jobs/{id}:
    parameters:
      - name: id
        in: path
        schema: { type: integer }
        required: true
    get:
      operationId: getJob
      summary: Read a job
      responses:
        '200':
          description: The job. `ETag` has its revision.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Job' }
    put:
      operationId: replaceJob
      summary: Replace a job
      parameters:
        - name: If-Match
          in: header
          schema: { type: string }
          description: 'The `ETag`: the revision in quotes. The answer is 412 if the job has changed
            since.'
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: '#/components/schemas/JobInput' }
      responses:
        '200':
          description: OK.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Job' }
    delete:
      operationId: deleteJob
      summary: Delete a job and cancel its runs
      parameters:
        - name: If-Match
          in: header
          schema: { type: string }
          description: 'The `ETag`: the revision in quotes. The answer is 412 if the job has changed
            since.'
      responses:
        '204': { description: Done. }
  /jobs/{id}/trigger:
    parameters:
      - name: id
        in: path
        schema: { type: integer }
        required: true
    post:
      operationId: triggerJob
      summary: Run a job now, even a paused one, or later
      parameters:
        - name: Idempotency-Key
          in: header
          schema: { type: string }
          description: A repeat within a day answers with the same run.
        - name: wait
          in: query
          schema: { $ref: '#/components/schemas/Duration' }
          description: Hold the answer until the fire has ended, with its whole flow, or for this long. At most 10m.
      requestBody:
        required: false
        content:
          application/json:
            schema:
              unevaluatedProperties: false
              allOf:
                - { $ref: '#/components/schemas/Trigger' }
      responses:
        '200':
          description: With `wait`, the fire and its flow have ended. `outcome` says how.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Run' }
        '202':
          description: The fire's first run. With `wait`, the time ran out.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Run' }
        '429': { $ref: '#/components/responses/BacklogFull' }
  /jobs/{id}/pause:
    parameters:
      - name: id
        in: path
        schema: { type: integer }
        required: true
    post:
      operationId: pauseJob
      summary: Pause a job
      responses:
        '200':
          description: OK.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Job' }
  /jobs/{id}/resume:
    parameters:
      - name: id
        in: path
        schema: { type: integer }
        required: true
    post:
      operationId: resumeJob
      summary: Resume a job from now on
      responses:
        '200':
          description: OK.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Job' }
  /jobs/{id}/revisions:
    parameters:
      - name: id
        in: path
        schema: { type: integer }
        required: true
    get:
      operationId: listRevisions
      summary: List revisions, newest first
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
                    items: { $ref: '#/components/schemas/Revision' }
                  next_cursor: { $ref: '#/components/schemas/Cursor' }
  /jobs/{id}/revisions/{revision}:
    parameters:
      - name: id
        in: path
        schema: { type: integer }
        required: true
      - name: revision
        in: path
        schema: { type: integer }
        required: true
    get:
      operationId: getRevision
      summary: Read a revision
      parameters:
        - name: compare
          in: query
          schema: { type: integer }
          description: The revision that `changes` starts from. The one before by default.
      responses:
        '200':
          description: OK.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Revision' }
  /jobs/{id}/revisions/{revision}/restore:
    parameters:
      - name: id
        in: path
        schema: { type: integer }
        required: true
      - name: revision
        in: path
        schema: { type: integer }
        required: true
    post:
      operationId: restoreRevision
      summary: Make a new revision from an old one
      description: '`paused` and the secrets stay as they are now.'
      parameters:
        - name: If-Match
          in: header
          schema: { type: string }
          description: 'The `ETag`: the revision in quotes. The answer is 412 if the job has changed
            since.'
      responses:
        '200':
          description: OK.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Job' }
  /schedules/preview:
    post:
      operationId: previewSchedule
      summary: The next due times of a schedule
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [schedule]
              additionalProperties: false
              properties:
                schedule: { $ref: '#/components/schemas/Schedule' }
                after: { $ref: '#/components/schemas/Time', description: Now by default. }
                count: { type: integer, description: '10 by default, and up to 1,000.' }
      responses:
        '200':
          description: OK.
          content:
            application/json:
              schema:
                type: object
                required: [times]
                additionalProperties: false
                properties:
                  times:
                    type: array
                    items: { $ref: '#/components/schemas/Time' }
components:
  schemas:
    JobDefinition:
      type: object
      required: [name, group, task]
      additionalProperties: false
      properties:
        name: { type: string, description: Unique in its group. }
        group: { type: string }
        description: { type: string }
        owner: { type: string }
        labels: { $ref: '#/components/schemas/TextMap' }
        schedule:
          oneOf:
            - { $ref: '#/components/schemas/Schedule' }
            - { type: 'null' }
        task: { $ref: '#/components/schemas/Task' }
        params: { type: string, description: Handed to the task as data. }
        route: { $ref: '#/components/schemas/Route' }
        hash_key:
          type: [string, 'null']
          description: The id in decimal by default.
        executor_labels: { $ref: '#/components/schemas/TextMap' }
        overlap:
          type: string
          enum: [queue, skip, replace, allow]
        overlap_scope:
          type: string
          enum: [group, executor]
        concurrency:
          type: integer
          description: How many fires go at once before `overlap` applies. 1 by default, and up to 10,000.
        priority: { $ref: '#/components/schemas/Priority' }
        pools:
          type: array
          items: { type: string }
          description: Up to 16. A run takes a slot in all of them, or waits.
        expires_after:
          oneOf:
            - { $ref: '#/components/schemas/Duration' }
            - { type: 'null' }
          description: A fire that has not started this long after it was due is skipped.
        max_queued: { type: integer, description: How many scheduled fires may wait. }
        misfire:
          type: string
          enum: [run_once, skip, run_all]
        misfire_grace: { $ref: '#/components/schemas/Duration' }
        timeout:
          oneOf:
            - { $ref: '#/components/schemas/Duration' }
            - { type: 'null' }
        retry:
          type: object
          additionalProperties: false
          properties:
            max: { type: integer }
            backoff: { $ref: '#/components/schemas/Duration' }
            on_lost: { type: boolean }
        after:
          type: array
          items: { $ref: '#/components/schemas/Upstream' }
        join: { $ref: '#/components/schemas/Join' }
        for_each: { $ref: '#/components/schemas/ForEach' }
        shards: { $ref: '#/components/schemas/Shards' }
        max_parallel: { $ref: '#/components/schemas/MaxParallel' }
        flow_timeout: { $ref: '#/components/schemas/FlowTimeout' }
        flow_concurrency: { $ref: '#/components/schemas/FlowConcurrency' }
        env: { $ref: '#/components/schemas/TextMap' }
        secrets:
          type: object
          description: Write-only. Answers have null for each value, and null keeps the stored one.
          additionalProperties: false
          properties:
            env:
              type: object
              additionalProperties:
                type: [string, 'null']
            headers:
              type: object
              additionalProperties:
                type: [string, 'null']
        workdir: { type: string }
        user: { type: string }
        limits: { $ref: '#/components/schemas/Limits' }
        log_encoding: { $ref: '#/components/schemas/LogEncoding' }
        alerts: { $ref: '#/components/schemas/AlertRules' }
        paused: { type: boolean }
    JobInput:
      type: object
      required: [name, group, task]
      additionalProperties: false
      properties:
        name: { type: string, description: Unique in its group. }
        group: { type: string }
        description: { type: string }
        owner: { type: string }
        labels: { $ref: '#/components/schemas/TextMap' }
        schedule:
          oneOf:
            - { $ref: '#/components/schemas/Schedule' }
            - { type: 'null' }
        task: { $ref: '#/components/schemas/Task' }
        params: { type: string, description: Handed to the task as data. }
        route: { $ref: '#/components/schemas/Route' }
        hash_key:
          type: [string, 'null']
          description: The id in decimal by default.
        executor_labels: { $ref: '#/components/schemas/TextMap' }
        overlap:
          type: string
          enum: [queue, skip, replace, allow]
        overlap_scope:
          type: string
          enum: [group, executor]
        concurrency:
          type: integer
          description: How many fires go at once before `overlap` applies. 1 by default, and up to 10,000.
        priority: { $ref: '#/components/schemas/Priority' }
        pools:
          type: array
          items: { type: string }
          description: Up to 16. A run takes a slot in all of them, or waits.
        expires_after:
          oneOf:
            - { $ref: '#/components/schemas/Duration' }
            - { type: 'null' }
          description: A fire that has not started this long after it was due is skipped.
        max_queued: { type: integer, description: How many scheduled fires may wait. }
        misfire:
          type: string
          enum: [run_once, skip, run_all]
        misfire_grace: { $ref: '#/components/schemas/Duration' }
        timeout:
          oneOf:
            - { $ref: '#/components/schemas/Duration' }
            - { type: 'null' }
        retry:
          type: object
          additionalProperties: false
          properties:
            max: { type: integer }
            backoff: { $ref: '#/components/schemas/Duration' }
            on_lost: { type: boolean }
        after:
          type: array
          items: { $ref: '#/components/schemas/Upstream' }
        join: { $ref: '#/components/schemas/Join' }
        for_each: { $ref: '#/components/schemas/ForEach' }
        shards: { $ref: '#/components/schemas/Shards' }
        max_parallel: { $ref: '#/components/schemas/MaxParallel' }
        flow_timeout: { $ref: '#/components/schemas/FlowTimeout' }
        flow_concurrency: { $ref: '#/components/schemas/FlowConcurrency' }
        env: { $ref: '#/components/schemas/TextMap' }
        secrets:
          type: object
          description: Write-only. Answers have null for each value, and null keeps the stored one.
          additionalProperties: false
          properties:
            env:
              type: object
              additionalProperties:
                type: [string, 'null']
            headers:
              type: object
              additionalProperties:
                type: [string, 'null']
        workdir: { type: string }
        user: { type: string }
        limits: { $ref: '#/components/schemas/Limits' }
        log_encoding: { $ref: '#/components/schemas/LogEncoding' }
        alerts: { $ref: '#/components/schemas/AlertRules' }
        paused: { type: boolean }
        import_id: { type: integer, description: 'In apply, for administrators of all groups: the id
              that the job gets if it is new. Refused if that id was ever used.' }
        id: { description: Ignored. }
        revision: { description: Ignored. }
        created_at: { description: Ignored. }
        updated_at: { description: Ignored. }
        next_fire_at: { description: Ignored. }
        status: { description: Ignored. }
    Job:
      type: object
      required: [id, revision, created_at, updated_at, next_fire_at, status, name, group, task]
      additionalProperties: false
      properties:
        id: { type: integer }
        revision: { type: integer }
        created_at: { $ref: '#/components/schemas/Time' }
        updated_at: { $ref: '#/components/schemas/Time' }
        next_fire_at:
          oneOf:
            - { $ref: '#/components/schemas/Time' }
            - { type: 'null' }
        status: { $ref: '#/components/schemas/JobStatus' }
        name: { type: string, description: Unique in its group. }
        group: { type: string }
        description: { type: string }
        owner: { type: string }
        labels: { $ref: '#/components/schemas/TextMap' }
        schedule:
          oneOf:
            - { $ref: '#/components/schemas/Schedule' }
            - { type: 'null' }
        task: { $ref: '#/components/schemas/Task' }
        params: { type: string, description: Handed to the task as data. }
        route: { $ref: '#/components/schemas/Route' }
        hash_key:
          type: [string, 'null']
          description: The id in decimal by default.
        executor_labels: { $ref: '#/components/schemas/TextMap' }
        overlap:
          type: string
          enum: [queue, skip, replace, allow]
        overlap_scope:
          type: string
          enum: [group, executor]
        concurrency:
          type: integer
          description: How many fires go at once before `overlap` applies. 1 by default, and up to 10,000.
        priority: { $ref: '#/components/schemas/Priority' }
        pools:
          type: array
          items: { type: string }
          description: Up to 16. A run takes a slot in all of them, or waits.
        expires_after:
          oneOf:
            - { $ref: '#/components/schemas/Duration' }
            - { type: 'null' }
          description: A fire that has not started this long after it was due is skipped.
        max_queued: { type: integer, description: How many scheduled fires may wait. }
        misfire:
          type: string
          enum: [run_once, skip, run_all]
        misfire_grace: { $ref: '#/components/schemas/Duration' }
        timeout:
          oneOf:
            - { $ref: '#/components/schemas/Duration' }
            - { type: 'null' }
        retry:
          type: object
          additionalProperties: false
          properties:
            max: { type: integer }
            backoff: { $ref: '#/components/schemas/Duration' }
            on_lost: { type: boolean }
        after:
          type: array
          items: { $ref: '#/components/schemas/Upstream' }
        join: { $ref: '#/components/schemas/Join' }
        for_each: { $ref: '#/components/schemas/ForEach' }
        shards: { $ref: '#/components/schemas/Shards' }
        max_parallel: { $ref: '#/components/schemas/MaxParallel' }
        flow_timeout: { $ref: '#/components/schemas/FlowTimeout' }
        flow_concurrency: { $ref: '#/components/schemas/FlowConcurrency' }
        env: { $ref: '#/components/schemas/TextMap' }
        secrets:
          type: object
          description: Write-only. Answers have null for each value, and null keeps the stored one.
          additionalProperties: false
          properties:
            env:
              type: object
              additionalProperties:
                type: [string, 'null']
            headers:
              type: object
              additionalProperties:
                type: [string, 'null']
        workdir: { type: string }
        user: { type: string }
        limits: { $ref: '#/components/schemas/Limits' }
        log_encoding: { $ref: '#/components/schemas/LogEncoding' }
        alerts: { $ref: '#/components/schemas/AlertRules' }
        paused: { type: boolean }
    LastRun:
      type: object
      required:
        [
          id,
          state,
          executor,
          scheduled_at,
          started_at,
          finished_at,
          message,
          message_code,
          message_arguments,
        ]
      additionalProperties: false
      properties:
        id: { type: integer }
        state: { $ref: '#/components/schemas/RunState' }
        executor:
          type: [string, 'null']
        scheduled_at: { $ref: '#/components/schemas/Time' }
        started_at:
          oneOf:
            - { $ref: '#/components/schemas/Time' }
            - { type: 'null' }
        finished_at:
          oneOf:
            - { $ref: '#/components/schemas/Time' }
            - { type: 'null' }
        message: { type: string }
        message_code: { $ref: '#/components/schemas/MessageCode' }
        message_arguments: { $ref: '#/components/schemas/TextMap' }
    JobStatus:
      type: object
      required: [last_run, runs, outcomes, recent, last_success_at, failing, last_failure, finished]
      additionalProperties: false
      properties:
        last_run:
          oneOf:
            - { $ref: '#/components/schemas/LastRun' }
            - { type: 'null' }
        runs: { type: integer }
        outcomes: { $ref: '#/components/schemas/Outcomes' }
        recent:
          type: array
          items: { $ref: '#/components/schemas/RunState' }
          description: The outcomes of the last 15 fires, newest first.
        last_success_at:
          oneOf:
            - { $ref: '#/components/schemas/Time' }
            - { type: 'null' }
        failing:
          type: boolean
          description:
            It has failed, and not succeeded since. A skipped or cancelled fire does not clear it, nor
            does the success of a backfill or a rerun for another due time.
        last_failure:
          oneOf:
            - { $ref: '#/components/schemas/LastRun' }
            - { type: 'null' }
          description: Set while it is failing, unless that is from `flow_timeout`.
        finished: { type: boolean, description: Its schedule has no due time left. }
        broken:
          type: object
          description: Present while the job is broken. Nothing of it starts until it is edited.
          required: [message, message_code, message_arguments]
          additionalProperties: false
          properties:
            message: { type: string, description: The cause. }
            message_code: { $ref: '#/components/schemas/MessageCode' }
            message_arguments: { $ref: '#/components/schemas/TextMap' }
    JobCounts:
      type: object
      required: [total, active, paused, failing, never_run, broken]
      additionalProperties: false
      properties:
        broken: { type: integer, description: Whatever else they are counted as. }
        total: { type: integer }
        active: { type: integer }
        paused: { type: integer }
        failing: { type: integer, description: Jobs that have `status.failing`. }
        never_run: { type: integer, description: Active jobs that have not fired yet. }
    Schedule:
      type: object
      description: One of `cron`, `every`, `delay` and `at`.
      additionalProperties: false
      properties:
        cron:
          oneOf:
            - { type: string }
            - { type: array, items: { type: string }, minItems: 1, maxItems: 16 }
          description: A list is due once whenever any of its expressions is. Answers have a list of one as a string.
        timezone: { type: string, description: UTC by default. }
        every: { $ref: '#/components/schemas/Duration' }
        delay: { $ref: '#/components/schemas/Duration' }
        at: { $ref: '#/components/schemas/Time' }
        start: { $ref: '#/components/schemas/Time' }
        end: { $ref: '#/components/schemas/Time' }
        jitter: { $ref: '#/components/schemas/Duration' }
        exclude: { description: Dates and daily windows. See docs/schedules.md. }
        calendar: { type: string, description: The calendar whose working days it keeps to. }
        on_holiday:
          type: string
          enum: [skip, next, previous]
          description:
            With `calendar`, a due time on another day is dropped, by default, or moved to the next
            or the previous working day. Moving needs `cron`, `at`, or `every` with `start`.
    Task:
      type: object
      description: One of `command`, `script`, `http` and `handler`.
      additionalProperties: false
      properties:
        command: { type: string }
        script: { type: string }
        interpreter: { type: string }
        http:
          type: object
          required: [url]
          additionalProperties: false
          properties:
            url: { type: string }
            method: { type: string }
            headers: { $ref: '#/components/schemas/TextMap' }
            body: { type: string }
            success_statuses:
              type: array
              items: { type: integer, minimum: 100, maximum: 599 }
              maxItems: 100
              description: The statuses that count as success. Any 2xx by default.
            follow_redirects: { type: boolean, description: False by default. }
        handler: { type: string }
    Limits:
      type: object
      description: For the whole process tree of a run. Refused for an `http` task.
      additionalProperties: false
      properties:
        memory:
          type: [string, integer]
          description: A size such as `512MiB`, or a number of bytes. At least 4 MiB.
        cpus: { type: number, minimum: 0.01, maximum: 4096, description: In cores. }
        processes: { type: integer, minimum: 1, description: Threads count too. }
    LogEncoding:
      type: string
      description: What the task's output is written in, such as `GBK` or `Latin1`. Empty means UTF-8.
    Route:
      type: string
      enum:
        [
          consistent_hash,
          round_robin,
          random,
          first,
          last,
          least_frequently_used,
          least_recently_used,
          least_loaded,
          failover,
          busyover,
          broadcast,
        ]
    Condition:
      type: string
      enum: [success, failure, always]
    Join:
      type: string
      enum: [flow, any, all]
      description:
        When a job with `after` runs. `flow`, the default, needs all its upstream jobs in the flow to
        have ended as asked, and `any` at least one of them. `all` needs every upstream job, in
        whichever flow, to have done so since the job last started.
    ForEach:
      type: [string, integer, 'null']
      description:
        An entry of `after`, as `NAME`, `GROUP/NAME` or its id. The job has one run for each line of
        that job's output, or for each element if it is a JSON array.
    Shards:
      type: [integer, 'null']
      minimum: 1
      maximum: 10000
      description:
        How many runs each fire has. Not with `for_each`. Neither goes with the route `broadcast`, or
        with the `overlap_scope` of `executor`.
    MaxParallel:
      type: [integer, 'null']
      minimum: 1
      maximum: 1000000
      description: How many runs of a `for_each` or of `shards` go at once.
    FlowTimeout:
      oneOf:
        - { $ref: '#/components/schemas/Duration' }
        - { type: 'null' }
      description: A flow that this job starts is cancelled after this long.
    FlowConcurrency:
      type: [integer, 'null']
      minimum: 1
      maximum: 1000
      description: How many of the flows that this job starts go at once.
    Upstream:
      description: A job by name or id. Answers have the object, with every member.
      oneOf:
        - type: [string, integer]
        - type: object
          required: [job]
          additionalProperties: false
          properties:
            job:
              type: [string, integer]
            group: { type: string }
            id: { type: integer }
            'on': { $ref: '#/components/schemas/Condition' }
    Revision:
      type: object
      required: [revision, at, actor, job, changes]
      additionalProperties: false
      properties:
        revision: { type: integer }
        at: { $ref: '#/components/schemas/Time' }
        actor: { type: string }
        job: { $ref: '#/components/schemas/JobDefinition' }
        changes:
          type: array
          items: { $ref: '#/components/schemas/Change' }
          description: Since the revision before.
    BulkResult:
      type: object
      required: [items]
      additionalProperties: false
      properties:
        items:
          type: array
          items:
            type: object
            required: [id, ok]
            additionalProperties: false
            properties:
              id: { type: integer }
              ok: { type: boolean }
              run: { type: integer, description: The run that a trigger or a retry made. }
              error: { type: string }
              error_code: { $ref: '#/components/schemas/MessageCode' }
              error_arguments: { $ref: '#/components/schemas/TextMap' }
    ApplyAction:
      type: string
      enum: [created, updated, unchanged, deleted]
    ApplyResult:
      type: object
      description: The counts are of jobs.
      required: [dry_run, created, updated, unchanged, deleted, groups, pools, calendars, jobs]
      additionalProperties: false
      properties:
        dry_run: { type: boolean }
        created: { type: integer }
        updated: { type: integer }
        unchanged: { type: integer }
        deleted: { type: integer }
        groups:
          type: array
          items:
            type: object
            required: [name, action]
            additionalProperties: false
            properties:
              name: { type: string }
              action: { $ref: '#/components/schemas/ApplyAction' }
              changes:
                type: array
                items: { $ref: '#/components/schemas/Change' }
              token: { type: string, description: The token that was generated for a new group. }
        pools:
          type: array
          items:
            type: object
            required: [name, action]
            additionalProperties: false
            properties:
              name: { type: string }
              action: { $ref: '#/components/schemas/ApplyAction' }
              changes:
                type: array
                items: { $ref: '#/components/schemas/Change' }
        calendars:
          type: array
          items:
            type: object
            required: [name, action]
            additionalProperties: false
            properties:
              name: { type: string }
              action: { $ref: '#/components/schemas/ApplyAction' }
              changes:
                type: array
                items: { $ref: '#/components/schemas/Change' }
        jobs:
          type: array
          items:
            type: object
            required: [id, group, name, action]
            additionalProperties: false
            properties:
              id:
                type: [integer, 'null']
                description: Null for a job that a dry run would create.
              group: { type: string }
              name: { type: string }
              action: { $ref: '#/components/schemas/ApplyAction' }
              changes:
                type: array
                items: { $ref: '#/components/schemas/Change' }
                description: For an update.
              warnings:
                type: array
                items: { $ref: '#/components/schemas/Warning' }
                description: Absent if there are none.
          description: In the order of the request, then the pruned ones.
    Warning:
      type: object
      description:
        Something legal that may not be meant. `parents_share_no_flow`, with the arguments `first` and
        `second`, says that the job runs after each of these alone, unless `join` is `all`.
      required: [message, message_code, message_arguments]
      additionalProperties: false
      properties:
        message: { type: string }
        message_code: { $ref: '#/components/schemas/MessageCode' }
        message_arguments: { $ref: '#/components/schemas/TextMap' }
